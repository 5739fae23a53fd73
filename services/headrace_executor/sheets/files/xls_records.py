"""Reads the formulas from an xls workbook's records, since xlrd does not pass them on."""

import io
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from xlrd.compdoc import CompDoc

from headrace_executor.sheets.cells import letters

RECORD = struct.Struct("<HH")
AREA = struct.Struct("<HHBxBx")
FORMULA, ROW_INDEX, SHEET, END, START = 0x0006, 0x020B, 0x0085, 0x000A, 0x0809
EMPTY_RESULT = (b"\x03", b"\xff\xff")
# In postfix: SUBTOTAL's number, an area, and then SUM in its short form, SUM or SUBTOTAL.
SUM_OF_AREA = re.compile(
    rb"(?:\x1e..)?[\x25\x45\x65](.{8})(?:\x19\x10..|[\x22\x42\x62].(?:\x04\x00|\x58\x01))",
    re.DOTALL,
)


class Records:
    def __init__(self, path: Path) -> None:
        file = CompDoc(path.read_bytes(), logfile=io.StringIO())
        self._stream = file.get_named_stream("Workbook") or file.get_named_stream("Book")
        sheets = (data for kind, data in self._part(0) if kind == SHEET and data[5] == 0)
        self._starts = [int.from_bytes(data[:4], "little") for data in sheets]

    def never_computed(self) -> bool:
        """Programs that cannot compute, such as xlwt, store empty text for every formula.

        Excel stores the same for a formula that gives it, but also writes an index of the rows.
        """
        found = False
        for start in self._starts:
            for kind, data in self._part(start):
                if kind == ROW_INDEX or (
                    kind == FORMULA and (data[6:7], data[12:14]) != EMPTY_RESULT
                ):
                    return False
                found |= kind == FORMULA
        return found

    def formulas(self, sheet: int) -> dict[int, dict[int, str]]:
        """By row and column. Only the sum of one area is spelt out."""
        found: dict[int, dict[int, str]] = {}
        for kind, data in self._part(self._starts[sheet]):
            if kind == FORMULA:
                row, column = RECORD.unpack_from(data)
                text = ""
                if area := SUM_OF_AREA.fullmatch(data, 22):
                    top, bottom, left, right = AREA.unpack(area[1])
                    text = f"SUM({letters(left)}{top + 1}:{letters(right)}{bottom + 1})"
                found.setdefault(row + 1, {})[column] = text
        return found

    def _part(self, at: int) -> Iterator[tuple[int, bytes]]:
        """The workbook's own records, or a sheet's with those of its charts."""
        depth = 0
        while at + RECORD.size <= len(self._stream):
            kind, size = RECORD.unpack_from(self._stream, at)
            at += RECORD.size + size
            yield kind, self._stream[at - size : at]
            if not (depth := depth + (kind == START) - (kind == END)):
                return
