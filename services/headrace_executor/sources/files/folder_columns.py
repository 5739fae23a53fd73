"""The columns that `key=value` folders stand for."""

import re
from collections.abc import Collection
from datetime import date
from urllib.parse import unquote

from headrace_executor.errors import JobError
from headrace_executor.rows.columns import Kind, Type
from headrace_executor.rows.file_reader import PADDED_NUMBER, UNTYPED

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
CALENDAR = ("year", "quarter", "month", "week", "day", "hour", "minute")
"""Any other key stays text, since the next folder after `zip=12345` may be `zip=01234`."""
WHOLE = re.compile("0|[1-9][0-9]{0,8}")


def folder_values(path: str) -> dict[str, str | None]:
    """Of a key that is repeated, the folder nearest to the file counts."""
    found = (folder.partition("=") for folder in path.split("/")[:-1])
    try:
        return {
            unquote(key, errors="strict"): (
                None if value == NO_VALUE else unquote(value, errors="strict")
            )
            for key, is_pair, value in found
            if key and is_pair
        }
    except UnicodeDecodeError:
        raise JobError(f"a folder of {path} has %-escapes that are not UTF-8") from None


def folder_type(key: str, values: Collection[str | None]) -> Type:
    if not (texts := [value for value in values if value is not None]):
        return UNTYPED
    if all(map(is_date, texts)):
        return Type(Kind.DATE, finite=True)
    if key.lower() in CALENDAR and all(map(str.isdecimal, texts)):
        return Type(Kind.INTEGER, 32) if all(map(WHOLE.fullmatch, texts)) else PADDED_NUMBER
    return Type(Kind.TEXT, loose=True)


def is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
