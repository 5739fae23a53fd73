"""A job's table as a file that people open."""

import csv
import io
import re
from typing import Any

import orjson
from pydantic import JsonValue

FORMULA = re.compile(r"[=@\t\r]|[+-](?!(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)")


def as_csv(table: dict[str, Any]) -> str:
    """Takes a Table as plain JSON data, which is far cheaper to read than the model."""
    text = io.StringIO()
    rows = ([column["name"] for column in table["columns"]], *table["rows"])
    csv.writer(text).writerows(map(as_cell, row) for row in rows)
    return text.getvalue()


def as_cell(value: JsonValue) -> str:
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value  # a spreadsheet would run it
    return "" if value is None else orjson.dumps(value).decode()
