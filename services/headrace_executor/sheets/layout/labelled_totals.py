"""Finds rows anywhere in a table that are labelled as totals and add up to all the others.

That holds for a total of each currency, year or group, however the rows are sorted.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, islice

from headrace_executor.sheets.batches import Batch
from headrace_executor.sheets.cells import Row
from headrace_executor.sheets.layout.amounts import Amount, amount_of, mark_in
from headrace_executor.sheets.layout.sums import MOST_COLUMNS
from headrace_executor.sheets.layout.total_words import Wording, labels_among
from headrace_executor.sheets.spool import CellSpool
from headrace_executor.sheets.values.forms import Form

MOST_ROWS = 6
MOST_LABEL_COLUMNS = 3
LEVELS = (1, 2, 3)
"""Subtotals and a grand total count each row twice."""
NEARLY = 0.1
"""Statistics leave out small parts, which their totals still hold."""


@dataclass(slots=True)
class RunningSum:
    sum: float = 0
    size: float = 0
    count: int = 0
    unit: float = math.inf

    def add(self, amounts: Iterable[Amount | None]) -> None:
        for value, unit in filter(None, amounts):
            self.sum += value
            self.size += abs(value)
            self.count += 1
            self.unit = min(self.unit, unit)


class LabelledTotals:
    def __init__(self, spool: CellSpool, mark: str | None) -> None:
        self.called: list[Row] = []
        """The first rows that are called totals."""
        self.marked: list[Row] = []
        """The first whose label hints at it, and the first that lack a text that most rows have."""
        self._gapped = self._hinted = 0
        self._spool = spool
        self._mark = mark
        self._firsts: dict[int, Row] = {}
        """By the column of the label."""

    def note(self, batch: Batch, columns: Sequence[int]) -> None:
        for column in filter(batch.may_have_labels, columns):
            cells = batch.column(column)
            labels = labels_among(cells)
            for at in (
                compress(range(len(cells)), map(labels.__contains__, cells)) if labels else ()
            ):
                if column not in self._firsts:
                    self._firsts[column] = batch.row(at)
                if labels[cells[at]] is Wording.TOTAL:
                    if len(self.called) < MOST_ROWS:
                        self.called.append(batch.row(at))
                elif self._hinted < MOST_ROWS:
                    self._hinted += 1
                    self.marked.append(batch.row(at))
        for column in filter(batch.may_have_gaps, dict.fromkeys((0, *columns))):
            if self._gapped == MOST_ROWS or batch.form(column) is Form.EMPTY:
                continue
            cells = batch.column(column)
            if 0 < 3 * cells.count(None) <= len(cells):
                found = (batch.row(at) for at, cell in enumerate(cells) if cell is None)
                gapped = list(islice(found, MOST_ROWS - self._gapped))
                self._gapped += len(gapped)
                self.marked += gapped

    def doubling(self, first: int, last: int) -> tuple[Row, int] | None:
        """The first of several labelled rows that count the others again, and its column."""
        for column, row in islice(self._firsts.items(), MOST_LABEL_COLUMNS):
            if self._doubles(column, row, first, last):
                return row, column
        return None

    def _doubles(self, column: int, row: Row, first: int, last: int) -> bool:
        near = next(self._spool.batches(row.number, last))
        marks = {at: self._mark or mark_in(near.column(at)) for at in row.filled()}
        indexes = (at for at, mark in marks.items() if amount_of(row.cells[at], mark))
        totals = {at: RunningSum() for at in islice(indexes, MOST_COLUMNS)}
        plain = True
        for batch in self._spool.batches(row.number, last) if totals else ():
            labels = labels_among(cells := batch.column(column))
            plain = plain and Wording.HINT not in labels.values()
            chosen = list(map(labels.__contains__, cells))
            for at, total in totals.items():
                total.add(amount_of(cell, marks[at]) for cell in compress(batch.column(at), chosen))
        others = {at: RunningSum() for at, total in totals.items() if total.count > 1 and total.sum}
        for batch in self._spool.batches(first, last):
            # Parts may cancel out, but hardly down to a thousandth of their size.
            others = {
                at: rest
                for at, rest in others.items()
                if rest.size < totals[at].size * (2 if rest.size == abs(rest.sum) else 1000)
            }
            if not others:
                return False
            labels = labels_among(cells := batch.column(column))
            chosen = [cell not in labels for cell in cells]
            for at, rest in others.items():
                rest.add(amount_of(cell, marks[at]) for cell in compress(batch.column(at), chosen))
        return any(counts_again(totals[at], rest, plain) for at, rest in others.items())


def counts_again(totals: RunningSum, rest: RunningSum, plain: bool) -> bool:
    """`plain`: the labels are no mere hints. As many totals as parts would fit any constant."""
    if rest.count <= totals.count:
        return False
    slack = max(totals.unit, rest.unit) * math.sqrt(totals.count + rest.count) / 2
    slack = min(slack, abs(rest.sum) / 100) + rest.size * 1e-11
    if any(abs(totals.sum - level * rest.sum) <= slack for level in LEVELS):
        return True
    few = rest.count >= 2 * totals.count
    return plain and few and abs(totals.sum - rest.sum) <= NEARLY * abs(rest.sum)
