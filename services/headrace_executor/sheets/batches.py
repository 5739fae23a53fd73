"""Rows of a sheet in batches, which are read column by column."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from headrace_executor.sheets.cells import Cell, Row, SheetError
from headrace_executor.sheets.limits import MOST_CELLS, MOST_COLUMNS
from headrace_executor.sheets.values.forms import Form

BATCH_ROWS = 1000


class Batch:
    """What it tells without reading its cells lets those who search it pass it by."""

    numbers: Sequence[int]
    widths: Sequence[int]
    width: int
    """The greatest of them, or more."""

    def column(self, index: int) -> Sequence[Cell]:
        raise NotImplementedError

    def texts(self, index: int) -> Sequence[Cell]:
        """The column, for a target that is text."""
        raise NotImplementedError

    def row(self, at: int) -> Row:
        return Row(self.numbers[at], [self.column(index)[at] for index in range(self.widths[at])])

    def form(self, index: int) -> Form:
        return Form.ROUGH

    def may_have_gaps(self, index: int) -> bool:
        return True

    def may_have_labels(self, index: int) -> bool:
        """Such as `Total`."""
        return True

    def may_hold(self, cells: Collection[Cell]) -> bool:
        """All of them."""
        return True


class CellBatch(Batch):
    def __init__(self, rows: Sequence[Row]) -> None:
        self.numbers, cells, texts = zip(*rows, strict=True)
        self._texts = texts if any(texts) else None
        self.widths = list(map(len, cells))
        self._columns = list(zip_longest(*cells))
        self.width = len(self._columns)

    def column(self, index: int) -> Sequence[Cell]:
        return self._columns[index] if index < self.width else [None] * len(self.numbers)

    def texts(self, index: int) -> Sequence[Cell]:
        if self._texts is None:
            return self.column(index)
        both = zip(self.column(index), self._texts, strict=True)
        return [texts.get(index, cell) if texts else cell for cell, texts in both]

    def row(self, at: int) -> Row:
        return super().row(at)._replace(texts=self._texts[at]) if self._texts else super().row(at)


class BatchPart(Batch):
    """Some rows of a batch, perhaps from the bottom up."""

    def __init__(self, batch: Batch, part: slice) -> None:
        self._batch, self._part = batch, part
        self.numbers, self.widths, self.width = batch.numbers[part], batch.widths[part], batch.width

    def column(self, index: int) -> Sequence[Cell]:
        return self._batch.column(index)[self._part]

    def texts(self, index: int) -> Sequence[Cell]:
        return self._batch.texts(index)[self._part]

    def row(self, at: int) -> Row:
        return self._batch.row(range(len(self._batch.numbers))[self._part][at])


def batches_of(rows: Iterable[Row]) -> Iterator[Batch]:
    """Of a workbook, where one cell far away would make a sheet of billions."""
    rows = within_limits(rows)
    while chunk := list(islice(rows, BATCH_ROWS)):
        yield CellBatch(chunk)


def within_limits(rows: Iterable[Row]) -> Iterator[Row]:
    width = 0
    for row in rows:
        width = max(width, len(row.cells))
        if width > MOST_COLUMNS or row.number * width > MOST_CELLS:
            raise SheetError(
                f"with this cell the sheet spans {row.number:,} rows by {width:,} "
                f"columns, and the limits are {MOST_COLUMNS:,} columns and {MOST_CELLS:,} "
                "cells. Delete it if it is a stray, or else split the file",
                row.number,
                len(row.cells) - 1,
            )
        yield row
