"""Where does the data end, and a total or a note begin?

What is surely one of those is left out, and said so. What may be one fails the job.
"""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal

from headrace.definitions.problems import quoted
from headrace_executor.sheets import numbers
from headrace_executor.sheets.cells import Broken, Cell, Row, SheetError
from headrace_executor.sheets.spool import Spool
from headrace_executor.sheets.texts import is_words, shown

TOTALS = "(?:grand |sub-? ?)?totals?|sum|summe|gesamt(?:summe)?|totaal|totale|somme|suma|итого"
TOTAL = re.compile(rf"(?:{TOTALS}|合计|总计|合計|합계|average|mean)[:.]?", re.IGNORECASE)
ABOUT_TOTAL = re.compile(rf"\b(?:{TOTALS})\b", re.IGNORECASE)
NOTE = re.compile(
    r"(?:[*†‡©¹²³]+\S* \S|# |```|\(\d+ rows?\b|(?:sources?|notes?|quelle|remarks?) ?:"
    r"|(?:generated|exported|printed|prepared|created|updated)(?::| (?:on|at|by|from)\b)"
    r"|page \d|end of (?:report|file))",
    re.IGNORECASE,
)
MOST_ROWS = 20
ZERO = Decimal(0)
PRECISION = Decimal("0.005")


class Footer:
    def __init__(self, spool: Spool, first: int, left: int, say: Callable[[str], None]) -> None:
        """`first` is the first row of data, and `left` the table's first column."""
        self._spool = spool
        self._first = first
        self._left = left
        self._say = say
        self._rows = [row for row in spool.tail if row.number >= first]

    def last_row(self, footer_rows: int | None) -> int:
        rows = self._rows
        if footer_rows is not None:
            rows = rows[: max(len(rows) - footer_rows, 0)]
        else:
            rows = rows[: self._end()]
        return rows[-1].number if rows else self._first - 1

    def _end(self) -> int:
        end = len(self._rows)
        while end > max(1, len(self._rows) - MOST_ROWS) and (what := self._kind_of(end - 1)):
            end -= 1
            row = self._rows[end]
            self._say(f"Left out row {row.number}, {what}: {quoted(label_of(row))}.")
        for at in range(max(1, end - 5), end):
            if TOTAL.fullmatch(label_of(self._rows[at])) and self._sums(self._rows[at]):
                raise self._doubt(at, "a total")
        return end

    def _kind_of(self, at: int) -> str | None:
        row = self._rows[at]
        filled, label = row.filled(), label_of(row)
        others = [each.filled() for each in self._rows[:at]]
        width = max(map(len, others))
        if len(filled) < width and len(filled) <= 2 and NOTE.match(label):
            column = min(filled)
            if not all(NOTE.match(shown(each.get(column))) for each in others):
                return "a note"
        if self._is_total(at, width):
            return "a total"
        if len(filled) == 1 < width and self._is_note(at, others):
            return "a note"
        return None

    def _is_total(self, at: int, width: int) -> bool:
        row = self._rows[at]
        filled, label = row.filled(), label_of(row)
        sparse = len(filled) < width
        if TOTAL.fullmatch(label):
            formulas = any(isinstance(c, Broken) and c.shown[:1] == "=" for c in filled.values())
            if formulas or (at > 1 and self._sums(row)) or (sparse and self._sums(row)):
                return True
            raise self._doubt(at, "a total")
        if at > 1 and self._may_sum(at) and (sums := self._sums(row)):
            if ABOUT_TOTAL.search(label):
                return True
            every = sums == sum(1 for cell in filled.values() if amounts(cell))
            if every and (sparse or (sums > 1 and at > 2)):
                raise self._doubt(at, "a total")
        return False

    def _is_note(self, at: int, others: list[dict[int, Cell]]) -> bool:
        """Of a row with a single cell."""
        row = self._rows[at]
        [(column, cell)] = row.filled().items()
        full = [each for each in others if len(each) > 1]
        last_full = max(each.number for each in self._rows[:at] if len(each.filled()) > 1)
        lone_rows = [each for each in self._rows[:at] if each.number > last_full]
        apart = row.number > last_full + len(lone_rows) + 1
        words = len(shown(cell).split()) if is_words(cell) else 0
        above = [each[column] for each in full if column in each]
        among_values = words > 0 and not any(map(is_words, above))
        if words > 1 and among_values and column <= self._left:
            return True
        usual = len(full) + len(lone_rows) < len(others)
        longest = max((len(shown(each).split()) for each in above), default=0)
        if not usual and (apart or words > max(longest, 2) or among_values):
            raise self._doubt(at, "a note")
        return False

    def _may_sum(self, at: int) -> bool:
        """Spares most tables a pass over all their rows: a sum is no smaller than its parts."""
        for column, cell in self._rows[at].filled().items():
            above = (row.filled().get(column) for row in self._rows[:at])
            part = abs(sum((min(found.values()) for found in map(amounts, above) if found), ZERO))
            if any(abs(value) + PRECISION >= part > 0 for value in amounts(cell).values()):
                return True
        return False

    def _sums(self, row: Row) -> int:
        """How many of its cells are the sum of what stands above them."""
        stated = {
            column: found for column, cell in row.filled().items() if (found := amounts(cell))
        }
        sums = {column: dict.fromkeys(numbers.MARKS, ZERO) for column in stated}
        for batch in self._spool.batches(self._first, row.number - 1):
            for column, by_mark in sums.items():
                add(by_mark, batch.column(column))
        return sum(
            any(value and abs(value - sums[column][mark]) <= PRECISION for mark, value in found)
            for column, found in ((column, each.items()) for column, each in stated.items())
        )

    def _doubt(self, at: int, what: str) -> SheetError:
        row = self._rows[at]
        column, cell = next(iter(row.filled().items()))
        return SheetError(
            f"{quoted(shown(cell))} could start {what} or a row of data. Set "
            f"`footer_rows: {len(self._rows) - at}` to leave out the rows from here on, "
            "or `footer_rows: 0` to load them",
            row.number,
            column,
        )


def label_of(row: Row) -> str:
    return shown(next(iter(row.filled().values()))).strip()


def amounts(cell: Cell) -> dict[str, Decimal]:
    """By decimal mark."""
    if isinstance(cell, str):
        return {mark: number.value for mark, number in numbers.readings(cell).items()}
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return dict.fromkeys(numbers.MARKS, Decimal(cell))
    return {}


def add(sums: dict[str, Decimal], cells: Iterable[Cell]) -> None:
    for cell in cells:
        for mark, value in amounts(cell).items():
            sums[mark] += value
