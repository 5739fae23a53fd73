"""A job's table as an Excel workbook. What Excel would change is written as text."""

import io
import re
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

import orjson
from pydantic import JsonValue

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MOST_DIGITS = 15
LONGEST_TEXT = 32_767  # in UTF-16 units
FIRST_SOUND_DAY = "1900-03-01"  # Excel believes in 29 February 1900
DECIMAL_TYPE = re.compile(r"numeric|decimal|number|money|hugeint|int", re.IGNORECASE)
TIME_TYPE = re.compile(r"date|time", re.IGNORECASE)
NUMERAL = re.compile(r"-?[0-9]+(?:\.([0-9]+))?")
DAY, CLOCK = r"[0-9]{4}-[0-9]{2}-[0-9]{2}", r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,3}0*)?"
TIMES: tuple[tuple[re.Pattern[str], type[date] | type[time], str], ...] = (
    (re.compile(DAY), date, "yyyy-mm-dd"),
    (re.compile(f"{DAY}[T ]{CLOCK}"), datetime, "yyyy-mm-dd hh:mm:ss"),
    (re.compile(CLOCK), time, "hh:mm:ss"),
)
# What XML cannot carry, and an underscore that Excel would take for the start of such an escape.
ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class TooLong(ValueError):
    """A value does not fit in a cell."""


class Numeral(NamedTuple):
    text: str
    format: str | None = None


class Moment(NamedTuple):
    value: date | time
    format: str


Content = Numeral | Moment | str | bool | None


def as_xlsx(table: dict[str, Any]) -> bytes:
    """Takes a Table as plain JSON data."""
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    rows = contents_of(table)
    book, file = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("result (truncated)" if table.get("truncated") else "result")
    sheet.freeze_panes = "A2"
    for index, width in enumerate(widths_of(table), 1):
        sheet.column_dimensions[get_column_letter(index)].width = width
    for row in rows:
        sheet.append([None if content is None else cell_of(sheet, content) for content in row])
    book.save(file)
    return file.getvalue()


def contents_of(table: dict[str, Any]) -> list[list[Content]]:
    columns = table["columns"]
    rows: list[list[Content]] = [[column["name"] for column in columns]]
    for number, values in enumerate(table["rows"], 1):
        rows.append([content_of(v, c["type"]) for v, c in zip(values, columns, strict=True)])
        for content, column in zip(rows[-1], columns, strict=True):
            if isinstance(content, str) and len(content.encode("utf-16-le")) > 2 * LONGEST_TEXT:
                raise TooLong(
                    f"row {number:,} has more than {LONGEST_TEXT:,} characters in "
                    f'"{column["name"]}", the most that Excel holds in a cell. Use CSV instead'
                )
    return rows


def content_of(value: JsonValue, column_type: str) -> Content:
    match value:
        case None | bool():
            return value
        case float():
            return Numeral(repr(value))
        case int():
            return as_number(str(value))
        case str() if DECIMAL_TYPE.search(column_type):
            return as_number(value)
        case str():
            return as_moment(value) if TIME_TYPE.search(column_type) else value
    return orjson.dumps(value).decode()


def as_number(text: str) -> Numeral | str:
    if not (found := NUMERAL.fullmatch(text)):
        return text
    places, digits = len(found[1] or ""), text.lstrip("-").replace(".", "").strip("0")
    if len(digits) > MOST_DIGITS or abs(Decimal(text)) >= 10**MOST_DIGITS or places > 30:
        return text
    return Numeral(text, f"0.{'0' * places}".rstrip("."))


def as_moment(text: str) -> Moment | str:
    """Excel has no time zones, and nothing finer than milliseconds."""
    for pattern, kind, shown in TIMES:
        if pattern.fullmatch(text) and (kind is time or text >= FIRST_SOUND_DAY):
            with suppress(ValueError):
                return Moment(kind.fromisoformat(text), shown + ".000" * ("." in text))
    return text


def cell_of(sheet: Any, content: Content) -> Any:
    """Text and numerals are set past openpyxl, which would find formulas, cut and round."""
    from openpyxl.cell import WriteOnlyCell

    cell: Any = WriteOnlyCell(sheet)
    match content:
        case Numeral(text, shown):
            cell._value, cell.data_type = text, "n"
            cell.number_format = shown or "General"
        case Moment(value, shown):
            cell.value, cell.number_format = value, shown
        case str():
            cell._value = ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", content)
            cell.data_type = "s"
            if content.startswith(("=", "+", "-", "@")):
                cell.quotePrefix = True  # and so it stays text when someone edits it
        case _:
            cell.value = content
    return cell


def widths_of(table: dict[str, Any]) -> list[int]:
    """In too narrow a column Excel shows a date or a number as ####."""
    rows = [[column["name"] for column in table["columns"]], *table["rows"][:1000]]
    return [min(max(len(str(each)) for each in cells) + 3, 60) for cells in zip(*rows, strict=True)]
