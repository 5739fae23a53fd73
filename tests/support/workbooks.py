"""Workbooks for tests, as bytes."""

import io
import zipfile
from datetime import date
from typing import NamedTuple

import openpyxl
import xlwt

SHEET = "xl/worksheets/sheet1.xml"
NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


class Formatted(NamedTuple):
    value: object
    format: str


def book_of(rows, merges=()):
    book = openpyxl.Workbook()
    book.active.title = "Data"
    for top, row in enumerate(rows, 1):
        for left, value in enumerate(row, 1):
            cell = book.active.cell(top, left)
            if isinstance(value, Formatted):
                value, cell.number_format = value
            cell.value = value
    for merge in merges:
        book.active.merge_cells(merge)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def xlsx(rows, merges=()):
    return saved(book_of(rows, merges))


def xls(rows, merges=(), from_1904=False):
    book = xlwt.Workbook()
    book.dates_1904 = from_1904
    sheet = book.add_sheet("Data", cell_overwrite_ok=True)
    for merge in merges:
        left, top, right, bottom = openpyxl.utils.range_boundaries(merge)
        sheet.merge(top - 1, bottom - 1, left - 1, right - 1)
    for top, row in enumerate(rows):
        for left, value in enumerate(row):
            usual = "yyyy-mm-dd" if isinstance(value, date) else "General"
            value, code = value if isinstance(value, Formatted) else (value, usual)
            if value == "#DIV/0!":
                sheet.row(top).set_cell_error(left, value)
            elif str(value).startswith("="):
                sheet.write(top, left, xlwt.Formula(value[1:]))
            elif value is not None:
                sheet.write(top, left, value, xlwt.easyxf(num_format_str=code))
    return saved(book)


def written(rows, **parts):
    """A workbook whose rows are these pieces of XML. In them, the style 1 shows a date."""
    file, frame = io.BytesIO(), zipfile.ZipFile(io.BytesIO(xlsx([[date(2027, 1, 1)]])))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        others = {name: frame.read(name) for name in frame.namelist() if name != SHEET}
        for name, text in (others | {f"xl/{key}.xml": text for key, text in parts.items()}).items():
            archive.writestr(name, text)
        with archive.open(SHEET, "w") as sheet:
            sheet.write(f'<worksheet xmlns="{NAMESPACE}"><sheetData>'.encode())
            sheet.writelines(row.encode() for row in rows)
            sheet.write(b"</sheetData></worksheet>")
    return file.getvalue()


def words(*texts):
    return "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts)
