"""Keeps a sheet's cells on disk, so that whole columns can be judged in little memory."""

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


class CellSpool:
    """Only the child process reads its file, so its pickles never meet the executor's rights."""

    def __init__(self, path: Path, rows: Iterable[Row]) -> None:
        self.head: list[Row] = []
        self.tail: deque[Row] = deque(maxlen=EDGE_ROWS)
        self.width = 0
        self._path = path
        self._batches: list[tuple[int, int, int]] = []
        """The first and the last row of each, and where it starts in the file."""
        rows = self._within_limits(rows)
        with path.open("wb") as file:
            while chunk := list(islice(rows, BATCH_ROWS)):
                self.head = self.head or chunk[:EDGE_ROWS]
                self.tail += chunk[-EDGE_ROWS:]
                numbers, cells = zip(*chunk, strict=True)
                self._batches.append((numbers[0], numbers[-1], file.tell()))
                pickle.dump((numbers, list(map(len, cells)), list(zip_longest(*cells))), file)

    def batches(self, first: int = 1, last: int = MOST_CELLS) -> Iterator[Batch]:
        """The rows with these numbers, both included."""
        return self.between(first, last, 1)

    def between(self, near: int, far: int, way: int) -> Iterator[Batch]:
        """The same, but upwards if `way` is -1."""
        first, last = (near, far)[::way]
        with self._path.open("rb") as file:
            for top, bottom, start in self._batches[::way]:
                if bottom < first or top > last:
                    continue
                file.seek(start)
                numbers, widths, columns = pickle.load(file)
                low, high = bisect_left(numbers, first), bisect_right(numbers, last)
                part = (
                    slice(low, high) if way > 0 else slice(high - 1, low - 1 if low else None, -1)
                )
                if low < high:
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
