"""A block of CSV that has matched its shape. It stays bytes until someone asks for its cells."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

import re2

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

    def texts(self, index: int) -> Sequence[Cell]:
        if not self._dialect.keeps_text:
            return self.column(index)
        nulls, cells = self._dialect.empty, unescaped(self.written(index, is_text=True))
        return [None if cell is None or cell.strip() in nulls else cell for cell in cells]

    @property
    def keeps_all_text(self) -> bool:
        """Whether a text column gets any field as it is written, whatever its form."""
        return self._dialect.keeps_text and not self._dialect.empty

    def written(self, index: int, *, is_text: bool = False) -> list[str]:
        """The column's fields in the form of `rows.lines`."""
        if index >= self.width:
            return [NULL] * len(self.numbers)
        fields = self._fields[index : -1 : self.width]
        if self._may_have_empty_text and not is_text and "" in fields:
            return [field or NULL for field in fields]
        return fields

    def whole_lines(self, texts: Collection[int]) -> bytes | None:
        """All that is `written`, unless `""` may be both in these text columns and in others."""
        gaps = {at for at, (_, has_gaps) in enumerate(self._columns) if has_gaps}
        if not (self._may_have_empty_text and (others := frozenset(gaps.difference(texts)))):
            return self._lines
        if gaps.isdisjoint(texts):
            return with_nulls(self._lines)
        return self._lines if filled_in(others, self.width).fullmatch(self._lines) else None

    @cached_property
    def _may_have_empty_text(self) -> bool:
        dialect = self._dialect
        is_text = dialect.keeps_text and dialect.quotes and "" not in dialect.empty
        return is_text and b'""' in self._data

    @cached_property
    def _lines(self) -> bytes:
        """Its fields in the form of `rows.lines`, where a bare empty one is NULL."""
        data, delimiter = self._data, self._dialect.delimiter.encode()
        data = data.replace(b"\\", b"\\\\")
        if delimiter != b"\t":
            data = data.replace(b"\t", b"\\t")
        if self._dialect.quotes and b'"' in data:
            keeps_empty = self._dialect.exact or self._may_have_empty_text
            data = unquoted(data, delimiter, QUOTE if keeps_empty else b"")
        if delimiter != b"\t" or b"\r" in data:
            data = data.translate(bytes.maketrans(delimiter + DELIMITER, b"\t" + delimiter), b"\r")
        if any(has_gaps for _, has_gaps in self._columns):
            data = with_nulls(data)
        return data.translate(None, QUOTE) if QUOTE in data else data

    @cached_property
    def _fields(self) -> list[str]:
        return self._lines.decode().replace("\n", "\t").split("\t")

    def _read(self, index: int) -> Sequence[Cell]:
        cells = unescaped(self.written(index))
        if self.form(index) is Form.ROUGH:
            clean = self._dialect.cleaner()
            return [clean(cell) if isinstance(cell, str) else None for cell in cells]
        return cells


def unescaped(fields: list[str]) -> Sequence[str | None]:
    if "\\" not in "".join(fields):
        return fields
    return [
        None if field == NULL else lines.text_of(field.encode()) if "\\" in field else field
        for field in fields
    ]


@lru_cache(2)
def filled_in(columns: frozenset[int], width: int) -> Any:
    """Matches lines in which none of these columns is empty text."""
    row = r"\t".join(r"[^\t\n]" + ("+" if at in columns else "*") for at in range(width))
    options = re2.Options()
    options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
    return re2.compile(rf"(?:{row}\n)*".encode(), options)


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
