"""Reads a workbook of Excel 97 to 2003."""

import io
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import xlrd

from headrace_executor.sheets.cells import (
    NOT_COMPUTED,
    BadCell,
    Cell,
    Merge,
    Row,
    Sheet,
    SheetError,
    SumFormulas,
    TextCleaner,
    error_cell,
    row_of,
)
from headrace_executor.sheets.files import number_formats
from headrace_executor.sheets.files.formulas import sum_formula_in
from headrace_executor.sheets.files.xls_records import Records

LOCKED = "it is protected by a password. Save a copy without one"
UNCOMPUTED = BadCell("=", f'{NOT_COMPUTED}. If it does give empty text, set `empty: ["="]`')


class Workbook:
    def __init__(self, path: Path, clean: TextCleaner) -> None:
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
        self._records = Records(path)
        self._clean = clean
        codes = {key: each.format_str or "" for key, each in self._book.format_map.items()}
        self._formatters = [
            number_formats.formatter_for(
                codes.get(style.format_key) or number_formats.BUILT_IN.get(style.format_key, ""),
                from_1904=self._book.datemode == 1,
            )
            for style in self._book.xf_list
        ]

    def sheets(self) -> Iterator[Sheet]:
        for index, sheet in enumerate(self._book.sheets()):
            merges = [
                Merge(top + 1, bottom, left, right - 1)
                for top, bottom, left, right in sheet.merged_cells
            ]
            sum_formulas = SumFormulas()
            rows = self._rows(sheet, index, sum_formulas)
            yield Sheet(sheet.name, rows, sheet.visibility != 0, merges, sum_formulas=sum_formulas)

    def _rows(
        self, sheet: xlrd.sheet.Sheet, place: int, sum_formulas: SumFormulas
    ) -> Iterator[Row]:
        formulas = self._records.formulas(place)
        for index in range(sheet.nrows):
            cells = [self._cell(cell) for cell in sheet.row(index)]
            while cells and cells[-1] is None:
                cells.pop()
            row = row_of(index + 1, cells)
            if sum_formula := sum_formula_in(row, formulas.get(row.number, {})):
                sum_formulas.add(row.number, sum_formula)
            yield row

    @cached_property
    def _never_computed(self) -> bool:
        return self._records.never_computed()

    def _cell(self, cell: xlrd.sheet.Cell) -> Cell:
        match cell.ctype:
            case xlrd.XL_CELL_TEXT:
                if not cell.value and self._never_computed:
                    return self._clean(UNCOMPUTED.shown) and UNCOMPUTED
                return self._clean(cell.value)
            case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
                show = self._formatters[cell.xf_index]
                return show(cell.value) if show else number_formats.number_of(repr(cell.value))
            case xlrd.XL_CELL_BOOLEAN:
                return bool(cell.value)
            case xlrd.XL_CELL_ERROR:
                error = xlrd.error_text_from_code[cell.value]
                return self._clean(error) and error_cell(error)
        return None
