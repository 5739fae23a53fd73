"""Finds the first and last row of data, leaving out a total above and totals and notes below."""

from collections.abc import Callable
from itertools import islice

from headrace.definitions.problems import quoted
from headrace_executor.sheets.cells import Row, SheetError
from headrace_executor.sheets.layout.notes import PROOF, note_points
from headrace_executor.sheets.layout.total_words import Wording, wording_of
from headrace_executor.sheets.layout.totals import Totals, Verdict, label_in
from headrace_executor.sheets.options import SheetOptions
from headrace_executor.sheets.spool import CellSpool


class DataBounds:
    def __init__(
        self,
        spool: CellSpool,
        first: int,
        totals: Totals | None,
        options: SheetOptions,
        delimited: bool,
        say: Callable[[str], None],
    ) -> None:
        """`first` is the row under the header, or the one that `first_row` names."""
        self._totals = totals
        self._options = options
        self._delimited = delimited
        self._say = say
        self._start = first
        self._head = list(islice(spool.rows(first), 2))
        self._tail = [row for row in spool.tail if row.number >= first]

    def find(self) -> tuple[int, int]:
        """The numbers of the first and the last row of data."""
        given = self._options.footer_rows
        end = self._end() if given is None else len(self._tail) - given
        if end <= 0:
            return self._start, self._start - 1
        first, last = self._head[0].number, self._tail[end - 1].number
        if self._totals and first < last and not self._options.first_row:
            verdict = self._totals.of_edge(first, last)
            if verdict is Verdict.DOUBT:
                self._totals.check_between(first, last)
                raise self._first_in_doubt()
            if verdict is Verdict.TOTAL:
                self._left_out(self._head[0], "a total")
                first = self._head[1].number
        return first, last

    def _end(self) -> int:
        rows = self._tail
        end = len(rows)
        while end and (what := self._kind_of(end)):
            end -= 1
            self._left_out(rows[end], what)
        if self._totals and end:
            row = self._totals.total_near_end(self._head[0].number, rows[end - 1].number)
            if row in rows:
                raise self._last_in_doubt(rows.index(row) + 1, end, "a total")
        return end

    def _kind_of(self, end: int) -> str | None:
        """What the last row is, if the table ended here: a note, a total, or None for data."""
        points = self._note_points(end - 1)
        if points >= PROOF:
            return "a note"
        if self._totals:
            first, last = self._head[0].number, self._tail[end - 1].number
            verdict = self._totals.of_edge(last, first)
            if verdict is Verdict.TOTAL and first < last:
                return "a total"
            if verdict is not Verdict.DATA:
                self._totals.check_between(first, last)
                raise self._last_in_doubt(end, end, "a total")
        if points:
            start = end
            while self._note_points(start - 2):
                start -= 1
            raise self._last_in_doubt(start, end, "a note")
        return None

    def _note_points(self, at: int) -> int:
        if at < 1:
            return 0
        row, before = self._tail[at], self._tail[at - 1]
        under_footer = at > 1 and (
            max(map(wording_of, before.cells)) is Wording.TOTAL
            or note_points(before, self._tail[: at - 1], self._delimited, False) >= PROOF
        )
        return note_points(row, self._tail[:at], self._delimited, under_footer)

    def _left_out(self, row: Row, what: str) -> None:
        self._say(f"Left out row {row.number}, {what}: {quoted(label_in(row)[1])}.")

    def _first_in_doubt(self) -> SheetError:
        row, following = self._head
        column, label = label_in(row)
        return SheetError(
            f"{quoted(label)} could be a total of the rows below it, or a row of data. Set "
            f"`first_row: {following.number}` to leave it out, or `first_row: {row.number}` "
            "to load it",
            row.number,
            column,
        )

    def _last_in_doubt(self, start: int, end: int, what: str) -> SheetError:
        """The rows in doubt are those from `start` to `end`, counted from 1."""
        row, count = self._tail[start - 1], len(self._tail)
        column, label = label_in(row)
        return SheetError(
            f"{quoted(label)} could start {what} or a row of data. Set "
            f"`footer_rows: {count - start + 1}` to leave out the rows from here on, "
            f"or `footer_rows: {count - end}` to load {'it' if start == end else 'them'}",
            row.number,
            column,
        )
