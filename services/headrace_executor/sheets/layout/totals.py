"""Decides which rows are totals: the first, the last, or subtotals between the others."""

import math
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from itertools import islice
from typing import NamedTuple

from headrace.definitions.problems import quoted
from headrace_executor.sheets.batches import Batch
from headrace_executor.sheets.cells import BadCell, Row, SheetError, SumFormulas
from headrace_executor.sheets.layout import total_words
from headrace_executor.sheets.layout.amounts import amount_of
from headrace_executor.sheets.layout.labelled_totals import MOST_ROWS, LabelledTotals
from headrace_executor.sheets.layout.sums import SUSPECT, RowRange, Sum
from headrace_executor.sheets.layout.total_words import Wording, bare, wording_of
from headrace_executor.sheets.options import SheetOptions
from headrace_executor.sheets.spool import CellSpool
from headrace_executor.sheets.values.texts import DIGIT, is_label, shown

SURE = 16.0
"""The bits with which a label such as `Total for March` is believed."""
OPEN_END, ALONE = 9.0, 5.0
"""A match that could have been anywhere in the table needs this many more."""
SAME_LABEL, GRAND_TOTAL = 2.0, 3.0
"""For subtotals: they share a word, or the outermost row adds them up."""
REACH = 2000
"""How far the parts of a row are sought that has only a hint or a gap to mark it."""
ADVICE = (
    "Loaded with them, it would count them twice. "
    "Delete such rows, leave out those at the end with `footer_rows`, "
    "or set `keep_totals: true` to load them as data"
)


class Verdict(Enum):
    DATA = auto()
    DOUBT = auto()
    TOTAL = auto()


class Chain(NamedTuple):
    """Subtotals that follow one another, each with its parts."""

    bits: float
    sums: tuple[Sum, ...]


class Totals:
    def __init__(self, spool: CellSpool, sum_formulas: SumFormulas, options: SheetOptions) -> None:
        self._sum_formulas = sum_formulas
        self._row_range = cache(lambda near, far: RowRange(spool, near, far, options.decimal_mark))
        self._end_is_given = options.footer_rows is not None
        self._labelled = LabelledTotals(spool, options.decimal_mark)

    def of_edge(self, near: int, far: int) -> Verdict:
        """The verdict on the table's first or last row, which is `near`."""
        rows = self._row_range(near, far)
        if (formula := self._sum_formulas.get(near)) is None:
            return self._by_values(rows, near >= far)
        others = (far, rows.rows[1].number) if len(rows.rows) > 1 else ()
        if formula.sure and all(formula.top <= each <= formula.bottom for each in others):
            return Verdict.TOTAL
        verdict = self._by_values(rows, near >= far)
        return Verdict.DOUBT if verdict is Verdict.DATA else verdict

    def _by_values(self, rows: RowRange, last: bool) -> Verdict:
        cells, others = rows.filled[0], rows.filled[1:]
        sparse = bool(rows.blanks(0, others))
        if whole := next((each for each in rows.sums(0) if each.whole), None):
            if whole.label_only and (sparse or (whole.parts > 1 and not is_third(rows, whole))):
                sure = sparse or whole.bits >= SURE
                if whole.wording is Wording.TOTAL or (whole.wording and sure):
                    return Verdict.TOTAL
            if whole.bits >= SUSPECT:
                return Verdict.DOUBT
        column, label = next(iter(cells.items()))
        if sparse:
            column, label = max(cells.items(), key=lambda each: wording_of(each[1]))
        if any(other.get(column) == label for other in others):
            return Verdict.DATA
        wording, amounts = wording_of(label), rows.amounts(0)
        if wording is Wording.TOTAL and any(map(is_formula, cells.values())):
            return Verdict.TOTAL
        above = towers = within = extreme = False
        for index, amount in amounts.items():
            rest = [abs(each.value) for each in rows.column(index).each[1:] if each]
            above |= bool(rest) and abs(amount.value) > max(rest)
            towers |= len(rest) > 2 and abs(amount.value) > max(2 * max(rest), sum(rest) / 2)
            within |= rows.is_amid(0, index)
            extreme |= len(rest) > 2 and abs(amount.value) in (min(rest), max(rest))
        if wording is Wording.TOTAL:
            doubt = (last and sparse) or any(DIGIT.search(shown(cell)) for cell in cells.values())
        elif last and bare(label) in total_words.AVERAGES:
            doubt = within or sparse
        elif last and bare(label) in total_words.EXTREMES:  # Max is also a name
            doubt = extreme and any(bare(c) in total_words.EXTREMES for c in others[0].values())
        else:
            doubt = wording is Wording.HINT and (towers or (above and sparse))
        doubt = doubt or (last and self._counts_rows(rows))
        return Verdict.DOUBT if doubt else Verdict.DATA

    def _counts_rows(self, rows: RowRange) -> bool:
        """As in `Record count | 120`. Some count the header and the row itself too."""
        label, *rest = rows.filled[0].values()
        found = total_words.COUNT.fullmatch(bare(label))
        if not (found and is_label(label) and bare(label) and rows.filled[1:]):
            return False
        if found["number"]:
            stated = [] if rest or rows.filled[1].keys() <= {0} else [float(found["number"])]
        else:
            stated = [each.value for each in rows.amounts(0).values()]
        # But `Item 3` may follow `Item 2`.
        before = rows.rows[1].cells[0]
        if not stated or (is_label(before) and total_words.COUNT.fullmatch(bare(before) or "?")):
            return False
        count = rows.count()
        return any(abs(each - count) <= 1 for each in stated)

    def note_labels(self, batch: Batch, columns: Sequence[int]) -> None:
        """Rows that are called totals are looked at wherever they are."""
        self._labelled.note(batch, columns)

    def check_between(self, first: int, last: int) -> None:
        """Subtotals come in series that reach an end of the table, so its ends are searched."""
        ends = [self._row_range(last, first), self._row_range(first, last)]
        # Whoever sets `footer_rows` has seen the total near the end that it was asked about.
        settled = self.total_near_end(first, last) if self._end_is_given else None
        for number, formula in self._sum_formulas.items():
            if first < number < last and not (settled and settled.number == number):
                why = f"its formula adds up the rows {formula.top} to {formula.bottom}. {ADVICE}"
                raise SheetError(why, number, formula.column)
        for rows in ends:
            chain = best_chain(rows, settled)
            if chain and chain.bits >= SUSPECT:
                raise subtotal(min(chain.sums, key=lambda each: (each.parts < 2, each.row.number)))
        self._check_labelled(ends[1], first, last, settled)
        for row in self._labelled.marked:
            if first < row.number < last and row != settled:
                near = max(first, row.number - REACH), min(last, row.number + REACH)
                best = self._best_sum(row, *near)
                if best and best.bits >= SURE:
                    raise subtotal(best)
        if doubling := self._labelled.doubling(first, last):
            row, column = doubling
            raise SheetError(
                f"the rows with a label such as {quoted(shown(row.cells[column]))} add up the "
                f"others. {ADVICE}",
                row.number,
                column,
            )

    def _best_sum(self, row: Row, first: int, last: int) -> Sum | None:
        sides = [self._row_range(row.number, end) for end in (first, last)]
        sums = [each for side in sides for each in side.sums(0) if each.parts > 1]
        return max(sums, key=lambda each: each.bits, default=None)

    def _check_labelled(self, head: RowRange, first: int, last: int, settled: Row | None) -> None:
        """A label counts if most rows that bear one add up: `Total` is also a company."""
        hinted = (row for at, row in enumerate(head.rows) if head.wording(at))
        rows = {row.number: row for row in (*self._labelled.called, *islice(hinted, MOST_ROWS))}
        inner = [
            row for number, row in sorted(rows.items()) if first < number < last and row != settled
        ]
        found = []
        for row in inner[:MOST_ROWS]:
            best, above = self._best_sum(row, first, last), self._row_range(row.number, first)
            if best and best.bits >= SUSPECT:
                found.append(best)
            elif above.amounts(0) and not total_words.SUBTOTALS.isdisjoint(map(bare, row.cells)):
                column, label = label_in(row)
                why = f"{quoted(label)} looks like a subtotal of other rows. {ADVICE}"
                raise SheetError(why, row.number, column)
        if 2 * len(found) > len(inner[:MOST_ROWS]):
            raise subtotal(found[0])

    def total_near_end(self, first: int, last: int) -> Row | None:
        """A total with a few rows under it, such as a signature."""
        rows = self._row_range(last, first)
        for at in range(1, min(len(rows.rows), 6)):
            sums = rows.sums(at) if rows.wording(at) is Wording.TOTAL else []
            if any(each.whole and each.bits >= SUSPECT for each in sums):
                return rows.rows[at]
        return None


def is_third(rows: RowRange, found: Sum) -> bool:
    """Rows that are numbered 1, 2, 3 add up by chance."""
    amounts = rows.amounts(0)
    numbered = min(rows.filled[0]) in found.matches or len(amounts) > len(found.matches)
    return numbered and all(amounts[index].value == 3 for index in found.matches)


def best_chain(rows: RowRange, settled: Row | None) -> Chain | None:
    """A total of the whole table in its outermost row is not one."""
    onward: dict[int, Chain] = {}
    best = None
    for at in reversed(range(len(rows.rows))):
        for chain in chains_from(rows, at, onward):
            if at not in onward or chain.bits > onward[at].bits:
                onward[at] = chain
            lone = len(chain.sums) == 1
            if not (lone and chain.sums[0].whole and (at == 0 or rows.rows[at] == settled)):
                cost = 1.5 * math.log2(1 + at) + ALONE * (lone and at > 0)
                if at == 1 and adds_up(rows, chain):
                    cost = -GRAND_TOTAL
                if best is None or chain.bits - cost > best.bits:
                    best = Chain(chain.bits - cost, chain.sums)
    return best


def adds_up(rows: RowRange, chain: Chain) -> bool:
    """Whether the outermost row is the grand total of these subtotals."""
    for index, total in rows.amounts(0).items():
        if len(chain.sums) > 1 and all(index in each.matches for each in chain.sums):
            mark = rows.column(index).mark
            parts = filter(None, (amount_of(each.row.cells[index], mark) for each in chain.sums))
            if math.isclose(sum(part.value for part in parts), total.value):
                return True
    return False


def chains_from(rows: RowRange, at: int, onward: dict[int, Chain]) -> Iterator[Chain]:
    for found in rows.sums(at):
        yield Chain(found.bits - OPEN_END * (not found.whole), (found,))
        if rest := onward.get(at + 1 + found.length):
            seen = {match.pattern for each in rest.sums for match in each.matches.values()}
            repeats = not found.wording and all(
                match.pattern in seen for match in found.matches.values()
            )
            alike = found.parts > 1 and not found.words.isdisjoint(rest.sums[0].words)
            bits = min(found.bits, 0) if repeats else found.bits + SAME_LABEL * alike
            yield Chain(bits + rest.bits, (found, *rest.sums))


def subtotal(found: Sum) -> SheetError:
    column = max(found.matches, key=lambda index: found.matches[index].bits)
    return SheetError(
        f"{quoted(shown(found.row.cells[column]))} is the sum of the {found.length:,} "
        f"row{'s' * (found.length > 1)} next to it, like a subtotal. {ADVICE}",
        found.row.number,
        column,
    )


def label_in(row: Row) -> tuple[int, str]:
    """What a person would call the row by."""
    column, cell = max(
        row.filled().items(), key=lambda each: (wording_of(each[1]), is_label(each[1]))
    )
    return column, shown(cell).strip()


def is_formula(cell: object) -> bool:
    return isinstance(cell, BadCell) and cell.shown.startswith("=")
