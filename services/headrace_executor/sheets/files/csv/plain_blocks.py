"""A block of CSV that has matched its shape. It stays bytes until someone asks for its cells."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import accumulate

from headrace_executor.rows import lines
from headrace_executor.sheets.batches import Batch
from headrace_executor.sheets.cells import Cell
from headrace_executor.sheets.files.csv.dialects import Dialect
from headrace_executor.sheets.values.forms import Form

NULL = lines.NULL.decode()
QUOTE, DELIMITER = b"\xfe", b"\xff"
"""UTF-8 never holds these. They stand for an enclosing quote, and for a delimiter within a text."""
ROW = re.compile(rb'(?:[^"\n]++|"[^"]*+"|(?!))*+\n')


class PlainBlock(Batch):
    def __init__(
        self,
        data: bytes,
        number: int,
        dialect: Dialect,
        columns: Sequence[tuple[Form, bool]],
        *,
        spans_lines: bool,
        has_labels: bool,
    ) -> None:
        """`columns` has each one's form, and whether it may have gaps."""
        self._data, self._dialect, self._columns = data, dialect, columns
        self._has_labels = has_labels
        self.width = len(columns)
        self.following = number + data.count(b"\n")
        """The number of the line after it."""
        self.numbers = range(number, self.following)
        if spans_lines:
            heights = (row.count(b"\n") for row in ROW.findall(data))
            self.numbers = list(accumulate(heights, initial=number))[:-1]
        self._cells: dict[int, Sequence[Cell]] = {}

    @cached_property
    def widths(self) -> Sequence[int]:  # type: ignore[override]
        return [self.width] * len(self.numbers)

    def form(self, index: int) -> Form:
        return self._columns[index][0] if index < self.width else Form.EMPTY

    def may_have_gaps(self, index: int) -> bool:
        return index >= self.width or self._columns[index][1] or self.form(index) is Form.ROUGH

    def may_have_labels(self, index: int) -> bool:
        return self.form(index) is Form.ROUGH or (
            self._has_labels and self.form(index) is Form.TEXT
        )

    def may_hold(self, cells: Collection[Cell]) -> bool:
        if any(form is Form.ROUGH for form, _ in self._columns):
            return True
        # The longest is the least likely to be there by chance.
        pieces = sorted((str(cell).partition('"')[0] for cell in cells), key=len, reverse=True)
        return all(piece.encode() in self._data for piece in pieces)

    def column(self, index: int) -> Sequence[Cell]:
        if index not in self._cells:
            self._cells[index] = self._read(index)
        return self._cells[index]

    def written(self, index: int) -> list[str]:
        """The column's fields as they stand in `lines`."""
        if index >= self.width:
            return [NULL] * len(self.numbers)
        return self._fields[index : -1 : self.width]

    @cached_property
    def lines(self) -> bytes:
        """Its fields in the form of `rows.lines`, where an empty one is NULL."""
        data, delimiter = self._data, self._dialect.delimiter.encode()
        data = data.replace(b"\\", b"\\\\")
        if delimiter != b"\t":
            data = data.replace(b"\t", b"\\t")
        if self._dialect.quotes and b'"' in data:
            data = unquoted(data, delimiter, QUOTE if self._dialect.exact else b"")
        if delimiter != b"\t" or b"\r" in data:
            data = data.translate(bytes.maketrans(delimiter + DELIMITER, b"\t" + delimiter), b"\r")
        if any(has_gaps for _, has_gaps in self._columns):
            data = with_nulls(data)
        return data.translate(None, QUOTE) if QUOTE in data else data

    @cached_property
    def _fields(self) -> list[str]:
        return self.lines.decode().replace("\n", "\t").split("\t")

    def _read(self, index: int) -> Sequence[Cell]:
        fields = self.written(index)
        cells: Sequence[Cell] = fields
        if "\\" in "".join(fields):
            cells = [
                None if field == NULL else lines.text_of(field.encode()) if "\\" in field else field
                for field in fields
            ]
        if self.form(index) is Form.ROUGH:
            clean = self._dialect.cleaner()
            return [clean(cell) if isinstance(cell, str) else None for cell in cells]
        return cells


def unquoted(data: bytes, delimiter: bytes, enclosing: bytes) -> bytes:
    """Between its quotes lies, in turn, what is outside the quoted fields and what is inside."""
    parts = data.split(b'"')
    inside = b'"'.join(parts[1::2])
    hidden = inside.replace(b"\n", b"\\n").replace(b"\r", b"\\r")
    hidden = hidden.replace(delimiter, b"\\t" if delimiter == b"\t" else DELIMITER)
    if hidden != inside:
        parts[1::2] = hidden.split(b'"')
    if b"" in (between := parts[2:-1:2]):  # two quotes in a row stand for one
        parts[2:-1:2] = [part or b'"' for part in between]
    return enclosing.join(parts)


def with_nulls(data: bytes) -> bytes:
    """Matches do not overlap, so it takes two passes to fill a run of empty fields."""
    data = b"\n" + data
    for gap in (b"\t\t", b"\t\t", b"\n\t", b"\t\n", b"\n\n", b"\n\n"):
        data = data.replace(gap, gap[:1] + lines.NULL + gap[1:])
    return data[1:]
