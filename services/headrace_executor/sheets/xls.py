"""Which cells does a workbook of Excel 97 to 2003 hold?"""

import io
import struct
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import xlrd
from xlrd.compdoc import CompDoc

from headrace_executor.sheets import formats
from headrace_executor.sheets.cells import (
    NOT_COMPUTED,
    Broken,
    Cell,
    Merge,
    Row,
    Sheet,
    SheetError,
    Tidy,
)

LOCKED = "it is protected by a password. Save a copy without one"
RECORD = struct.Struct("<HH")
FORMULA, ROW_INDEX = 0x0006, 0x020B
EMPTY_RESULT = (b"\x03", b"\xff\xff")
UNCOMPUTED = Broken("=", f'{NOT_COMPUTED}. If it does give empty text, set `empty: ["="]`')


class Workbook:
    def __init__(self, path: Path, tidy: Tidy) -> None:
        try:
            self._book = xlrd.open_workbook(
                path, logfile=io.StringIO(), formatting_info=True, ragged_rows=True
            )
        except xlrd.XLRDError as error:
            # An xlsx workbook with a password is wrapped in a file of this older kind.
            if "encrypted" in str(error) or "EncryptedPackage".encode("utf-16-le") in (
                path.read_bytes()
            ):
                raise SheetError(LOCKED) from None
            if "Can't find workbook" in str(error):
                raise SheetError(
                    "it is an Office file but no workbook, such as a Word document or a mail"
                ) from None
            raise ValueError(error) from None
        self._path = path
        self._tidy = tidy
        codes = {key: each.format_str or "" for key, each in self._book.format_map.items()}
        self._showings = [
            formats.showing(
                codes.get(style.format_key) or formats.BUILT_IN.get(style.format_key, ""),
                from_1904=self._book.datemode == 1,
            )
            for style in self._book.xf_list
        ]

    def sheets(self) -> Iterator[Sheet]:
        for sheet in self._book.sheets():
            merges = [
                Merge(top + 1, bottom, left, right - 1)
                for top, bottom, left, right in sheet.merged_cells
            ]
            yield Sheet(sheet.name, self._rows(sheet), sheet.visibility != 0, merges)

    def _rows(self, sheet: xlrd.sheet.Sheet) -> Iterator[Row]:
        for index in range(sheet.nrows):
            cells = [self._cell(cell) for cell in sheet.row(index)]
            while cells and cells[-1] is None:
                cells.pop()
            yield Row(index + 1, cells)

    @cached_property
    def _never_computed(self) -> bool:
        """Programs that cannot compute, such as xlwt, store empty text for every formula.

        Excel stores the same for a formula that gives it, but also writes an index of the rows.
        """
        file = CompDoc(self._path.read_bytes(), logfile=io.StringIO())
        stream = file.get_named_stream("Workbook") or file.get_named_stream("Book")
        at, found = 0, False
        while at + RECORD.size <= len(stream):
            kind, size = RECORD.unpack_from(stream, at)
            at += RECORD.size
            empty = (stream[at + 6 : at + 7], stream[at + 12 : at + 14]) == EMPTY_RESULT
            if kind == ROW_INDEX or (kind == FORMULA and not empty):
                return False
            found |= kind == FORMULA
            at += size
        return found

    def _cell(self, cell: xlrd.sheet.Cell) -> Cell:
        match cell.ctype:
            case xlrd.XL_CELL_TEXT:
                if not cell.value and self._never_computed:
                    return self._tidy(UNCOMPUTED.shown) and UNCOMPUTED
                return self._tidy(cell.value)
            case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
                show = self._showings[cell.xf_index]
                return show(cell.value) if show else formats.number_of(repr(cell.value))
            case xlrd.XL_CELL_BOOLEAN:
                return bool(cell.value)
            case xlrd.XL_CELL_ERROR:
                return self._tidy(xlrd.error_text_from_code[cell.value])
        return None
