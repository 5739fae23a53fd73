"""Keeps a sheet's cells on disk, so that whole columns can be judged in little memory."""

import pickle
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from headrace_executor.sheets.batches import Batch, BatchPart
from headrace_executor.sheets.cells import Row
from headrace_executor.sheets.limits import LAST_ROW

EDGE_ROWS = 50


class CellSpool:
    """Only the child process reads its file, so its pickles never meet the executor's rights."""

    def __init__(self, path: Path, batches: Iterable[Batch], *, hides_blanks: bool = False) -> None:
        """With `hides_blanks`, rows without a value are in its batches but not among its rows."""
        self.width, self.hides_blanks = 0, hides_blanks
        self._path = path
        self._batches: list[tuple[int, int, int]] = []
        """The first and the last row of each, and where it starts in the file."""
        with path.open("wb") as file:
            for batch in batches:
                self.width = max(self.width, batch.width)
                self._batches.append((batch.numbers[0], batch.numbers[-1], file.tell()))
                pickle.dump(batch, file)
        self.head = list(islice(self.rows(), EDGE_ROWS))
        self.tail = list(islice(self._rows_in(self.between(LAST_ROW, 1, -1)), EDGE_ROWS))[::-1]

    def batches(self, first: int = 1, last: int = LAST_ROW) -> Iterator[Batch]:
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
                batch = pickle.load(file)
                low, high = bisect_left(batch.numbers, first), bisect_right(batch.numbers, last)
                part = (
                    slice(low, high) if way > 0 else slice(high - 1, low - 1 if low else None, -1)
                )
                if low < high:
                    is_whole = way > 0 and high - low == len(batch.numbers)
                    yield batch if is_whole else BatchPart(batch, part)

    def rows(self, first: int = 1) -> Iterator[Row]:
        return self._rows_in(self.batches(first))

    def _rows_in(self, batches: Iterable[Batch]) -> Iterator[Row]:
        return filter(Row.filled, rows_in(batches)) if self.hides_blanks else rows_in(batches)


def rows_in(batches: Iterable[Batch]) -> Iterator[Row]:
    for batch in batches:
        yield from map(batch.row, range(len(batch.numbers)))
