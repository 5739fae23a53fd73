"""A job's table as CSV. As in Postgres's COPY, NULL is an empty field and empty text is `""`."""

import re
from typing import Any, NamedTuple

import orjson
from pydantic import JsonValue

FORMULA = re.compile(r"[=@\t\r]|[+-](?!Infinity\Z|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)")
# A type's name proves little: SQLite holds any text in any column, and users name their own types.
SIGNED_TYPE = re.compile(r"(?i)num|dec|money|int|float|double|real|date|time|duration")
SIGNED_VALUE = re.compile(r"[+-][\w :.,$+-]*")
NEEDS_QUOTES = re.compile(r'[,"\r\n]|\A\Z')


class Csv(NamedTuple):
    text: str
    marked: int
    """How many cells were given a `'`, so that a spreadsheet does not run them."""


def as_csv(table: dict[str, Any], *, exact: bool = False, header: bool = True) -> Csv:
    """Takes a Table as plain JSON data, which is far cheaper to read than the model."""
    columns, marked = table["columns"], 0

    def field(value: JsonValue, may_be_signed: bool) -> str:
        nonlocal marked
        if value is None:
            return ""
        if not isinstance(value, str):
            value = orjson.dumps(value).decode()
        elif not exact and is_formula(value, may_be_signed):
            value, marked = f"'{value}", marked + 1
        return '"' + value.replace('"', '""') + '"' if NEEDS_QUOTES.search(value) else value

    signed = [bool(SIGNED_TYPE.search(column["type"])) for column in columns]
    lines = [",".join(field(column["name"], False) for column in columns)] if header else []
    lines += (",".join(map(field, row, signed)) for row in table["rows"])
    return Csv("\r\n".join([*lines, ""]), marked)


def is_formula(text: str, may_be_signed: bool) -> bool:
    return bool(FORMULA.match(text)) and not (may_be_signed and SIGNED_VALUE.fullmatch(text))


def marks_in_words(count: int) -> str:
    cells = "1 text has" if count == 1 else f"{count:,} texts have"
    return f"{cells} a ' put in front, so that a spreadsheet does not take it for a formula."
