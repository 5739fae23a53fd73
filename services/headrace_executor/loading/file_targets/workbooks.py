"""Writes xlsx, by the rules of a job's downloads: what Excel would change is written as text."""

import itertools
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._writer import WorksheetWriter

from headrace.definitions.ends.file_target import MOST_SHEET_ROWS
from headrace.results import xlsx_export
from headrace.results.xlsx_export import Content, Numeral
from headrace_executor.errors import JobError
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.exact_files import WORKBOOK_COMMENT
from headrace_executor.rows.values.numbers import NUMERAL
from headrace_executor.rows.values.texts import worded
from headrace_executor.runtime.attempt_files import in_thread

MOST_COLUMNS = 16_384


class SheetFile(WorksheetWriter):
    """In a folder that goes with the attempt. openpyxl's own stays until the process ends."""

    def cleanup(self) -> None:
        Path(str(self.out)).unlink()


class Workbooks:
    def __init__(self, folder: Path, columns: Sequence[Column]) -> None:
        if len(columns) > MOST_COLUMNS:
            raise JobError(f"a sheet holds at most {MOST_COLUMNS:,} columns")
        self._folder, self._columns = folder, columns
        self._numbers = itertools.count()

    async def write(self, batches: AsyncIterator[bytes]) -> list[Path]:
        path, book = self._folder / f"book{next(self._numbers)}", Workbook(write_only=True)
        sheet, rows = book.create_sheet("Sheet1"), 0
        batch = await anext(batches, b"")
        self._begin(sheet, path.with_suffix(".xml"), batch)
        with closing(sheet):
            while batch:
                if (rows := rows + batch.count(b"\n")) > MOST_SHEET_ROWS:
                    raise JobError(
                        f"a sheet holds at most {MOST_SHEET_ROWS:,} rows below its header. Add "
                        "`file_rows` to write several workbooks, or choose another format"
                    )
                await in_thread(self._add, sheet, batch)
                batch = await anext(batches, b"")
        await in_thread(save, book, path)
        return [path]

    def _begin(self, sheet: Any, scratch: Path, first: bytes) -> None:
        names = [column.name for column in self._columns]
        sample = {"columns": [{"name": name} for name in names], "rows": lines.rows_in(first)}
        for index, width in enumerate(xlsx_export.widths_of(sample), 1):
            sheet.column_dimensions[get_column_letter(index)].width = width
        sheet.freeze_panes = "A2"
        sheet._writer = SheetFile(sheet, str(scratch))
        sheet._writer.write_top()
        sheet.append([xlsx_export.cell_of(sheet, name) for name in names])

    def _add(self, sheet: Any, batch: bytes) -> None:
        for row in lines.rows_in(batch):
            sheet.append(
                None if text is None else cell_of(sheet, text, column.type)
                for text, column in zip(row, self._columns, strict=True)
            )


def save(book: Workbook, path: Path) -> None:
    book.save(path)
    with ZipFile(path, "a") as archive:
        archive.comment = WORKBOOK_COMMENT


def cell_of(sheet: Any, text: str, column: Type) -> Any:
    """openpyxl would write plain empty text as no value at all."""
    return xlsx_export.cell_of(sheet, content_of(text, column)) if text else CellRichText("")


def content_of(text: str, column: Type) -> Content:
    match column.kind:
        case Kind.BOOLEAN:
            return text == "t"
        case Kind.INTEGER | Kind.DECIMAL:
            return xlsx_export.as_number(text)
        case Kind.FLOAT if NUMERAL.fullmatch(text):
            is_too_small = 0 < abs(float(text)) < sys.float_info.min
            return text if is_too_small else Numeral(repr(float(text)))
        case Kind.DATE | Kind.TIME | Kind.TIMESTAMP:
            return xlsx_export.as_moment(text)
        case Kind.INSTANT:
            return worded(text, column)
    return text
