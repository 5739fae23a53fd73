"""Writes a cell as text, and tells values from words."""

import re
import unicodedata
from datetime import timedelta
from functools import lru_cache

from headrace_executor.sheets.cells import BadCell, Cell
from headrace_executor.sheets.values import dates, numbers

LONGEST = numbers.LONGEST + 1
DIGIT = re.compile(r"\d")
MISSING = re.compile(r"\s*(?:n[./]?a\.?|nan|null|none|nil|tbd|unknown|\\N|[-–—?.:]{1,3})\s*", re.I)


def shown(cell: Cell) -> str:
    match cell:
        case None:
            return ""
        case bool():
            return str(cell).upper()
        case float():
            return numbers.decimal_text(cell)
        case timedelta():
            return duration_text(cell)
        case BadCell():
            return cell.shown
    return str(cell)


def duration_text(length: timedelta) -> str:
    minutes, rest = divmod(abs(length), timedelta(minutes=1))
    sign = "-" if length < timedelta() else ""
    fraction = f".{rest.microseconds:06}" if rest.microseconds else ""
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{rest.seconds:02}{fraction}"


def is_words(cell: Cell) -> bool:
    """Text that spells no number and no date."""
    return isinstance(cell, str) and not (DIGIT.search(cell) and spells_value(cell[:LONGEST]))


@lru_cache(4096)
def spells_value(text: str) -> bool:
    return bool(numbers.readings(text) or dates.readings(text) or dates.looks_like_date(text))


def is_value(cell: Cell) -> bool:
    return not is_words(cell)


def is_label(cell: Cell) -> bool:
    """Words, but not those that people type where a value is missing."""
    return is_words(cell) and not MISSING.fullmatch(shown(cell))


def name_of(cell: Cell) -> str:
    """A header on one line, without what cannot be seen."""
    visible = (c for c in shown(cell) if c not in "\u200b\u200e\u200f\u2060\ufeff")
    return " ".join(unicodedata.normalize("NFC", "".join(visible)).split())
