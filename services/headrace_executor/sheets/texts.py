"""How is a cell written as text, and is it a value or just words?"""

import unicodedata
from datetime import timedelta

from headrace_executor.sheets import dates, numbers
from headrace_executor.sheets.cells import Broken, Cell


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
        case Broken():
            return cell.shown
    return str(cell)


def duration_text(length: timedelta) -> str:
    minutes, rest = divmod(abs(length), timedelta(minutes=1))
    sign = "-" if length < timedelta() else ""
    fraction = f".{rest.microseconds:06}" if rest.microseconds else ""
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{rest.seconds:02}{fraction}"


def is_words(cell: Cell) -> bool:
    """Text that spells no number and no date."""
    return isinstance(cell, str) and not (
        numbers.readings(cell) or dates.readings(cell) or dates.looks_like_date(cell)
    )


def name_of(cell: Cell) -> str:
    """A header on one line, without what cannot be seen."""
    visible = (c for c in shown(cell) if c not in "\u200b\u200e\u200f\u2060\ufeff")
    return " ".join(unicodedata.normalize("NFC", "".join(visible)).split())
