"""Where do a sheet's cells wait, so that whole columns can be judged without holding them?"""

import pickle
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from headrace_executor.sheets.cells import Cell, Row, SheetError
from headrace_executor.sheets.limits import MOST_CELLS, MOST_COLUMNS

BATCH_ROWS = 1000
EDGE_ROWS = 50


class Batch(NamedTuple):
    numbers: Sequence[int]
    widths: Sequence[int]
    columns: Sequence[Sequence[Cell]]

    def column(self, index: int) -> Sequence[Cell]:
        return self.columns[index] if index < len(self.columns) else [None] * len(self.numbers)

    def row(self, at: int) -> Row:
        return Row(self.numbers[at], [cells[at] for cells in self.columns[: self.widths[at]]])


class Spool:
    """Only the child process reads its file, so its pickles never meet the executor's rights."""

    def __init__(self, path: Path, rows: Iterable[Row]) -> None:
        self.head: list[Row] = []
        self.tail: deque[Row] = deque(maxlen=EDGE_ROWS)
        self.width = 0
        self._path = path
        self._batches = 0
        rows = self._within_limits(rows)
        with path.open("wb") as file:
            while chunk := list(islice(rows, BATCH_ROWS)):
                self.head = self.head or chunk[:EDGE_ROWS]
                self.tail += chunk[-EDGE_ROWS:]
                numbers, cells = zip(*chunk, strict=True)
                pickle.dump((numbers, list(map(len, cells)), list(zip_longest(*cells))), file)
                self._batches += 1

    def batches(self, first: int = 1, last: int = MOST_CELLS) -> Iterator[Batch]:
        """The rows with these numbers, both included."""
        with self._path.open("rb") as file:
            for _ in range(self._batches):
                numbers, widths, columns = pickle.load(file)
                part = slice(bisect_left(numbers, first), bisect_right(numbers, last))
                if numbers[part]:
                    yield Batch(numbers[part], widths[part], [cells[part] for cells in columns])

    def rows(self, first: int = 1) -> Iterator[Row]:
        for batch in self.batches(first):
            yield from map(batch.row, range(len(batch.numbers)))

    def _within_limits(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self.width = max(self.width, len(row.cells))
            if self.width > MOST_COLUMNS or row.number * self.width > MOST_CELLS:
                raise SheetError(
                    f"with this cell the sheet spans {row.number:,} rows by {self.width:,} "
                    f"columns, and the limits are {MOST_COLUMNS:,} columns and {MOST_CELLS:,} "
                    "cells. Delete it if it is a stray, or else split the file",
                    row.number,
                    len(row.cells) - 1,
                )
            yield row
