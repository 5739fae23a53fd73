"""Turns a stored number into the date, time or code that its cell's format shows."""

import math
import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from functools import lru_cache, partial

from headrace_executor.sheets.cells import BadCell, Cell

Formatter = Callable[[float], Cell]

DAY = 86_400_000
FALSE_LEAP_DAY = 60  # 29 February 1900, which Excel counts though it never was
# Formats that files name by number alone. Those from 27 on belong to Asian locales.
BUILT_IN = {
    **dict.fromkeys([*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys([*range(71, 75), 77, 81], "yyyy-mm-dd"),
    **dict.fromkeys([*range(18, 22), *range(32, 36), 45, 47, 75, 76, 78, 80], "h:mm:ss"),
    **dict.fromkeys([46, 79], "[h]:mm:ss"),
}
ELAPSED = re.compile(r"\[(?:h+|m+|s+)\]")
DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[(?!(?:h+|m+|s+)\])[^\]\[]*\]|general|am/pm')


def formatter_for(code: str, from_1904: bool) -> Formatter | None:
    """None where a number is just a number."""
    bare = DECORATION.sub("", code.lower()).partition(";")[0]
    if ELAPSED.search(bare):
        return duration
    if re.search("[yd]", bare) or ("m" in bare and not re.search("[hs0#]", bare)):
        return lru_cache(4096)(partial(moment, from_1904=from_1904))
    if re.search("h|m.*s|ss", bare):
        return partial(clock, from_1904=from_1904)
    if re.fullmatch(r"0[0 -]*0", bare):
        return partial(padded, digits=bare.count("0"))
    return None


def number_of(stored: str) -> Cell:
    """Digits alone are kept exactly, however many they are."""
    if stored.isdecimal():
        return int(stored)
    number = float(stored)
    if number.is_integer():
        return int(stored) if stored[1:].isdecimal() else whole(number)
    return number if math.isfinite(number) else BadCell(stored, "is not a number. Correct the cell")


def whole(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def padded(number: float, digits: int) -> Cell:
    """A postcode that is stored as 1234, and shown as 01234."""
    value = whole(number)
    return str(value).zfill(digits) if isinstance(value, int) and value >= 0 else value


def duration(serial: float) -> Cell:
    try:
        return timedelta(milliseconds=round(serial * DAY))
    except (OverflowError, ValueError):
        return no_date(serial)


def clock(serial: float, from_1904: bool) -> Cell:
    """A format of the time alone can hide whole days: those of a duration, or of a date."""
    if 0 <= serial < 1 - 0.5 / DAY:
        return (datetime.min + timedelta(milliseconds=round(serial * DAY))).time()  # noqa: DTZ901
    return duration(serial) if serial < 366 else moment(serial, from_1904)


def moment(serial: float, from_1904: bool) -> Cell:
    if 0 < serial < 1 and not from_1904:
        return clock(serial, from_1904)
    if serial < (0 if from_1904 else 1) or (not from_1904 and 0 <= serial - FALSE_LEAP_DAY < 1):
        return no_date(serial)
    start = "1904-01-01" if from_1904 else "1899-12-31" if serial < FALSE_LEAP_DAY else "1899-12-30"
    try:
        found = datetime.fromisoformat(start) + timedelta(milliseconds=round(serial * DAY))
    except (OverflowError, ValueError):
        return no_date(serial)
    return found.date() if found.time() == time.min else found


def no_date(serial: float) -> BadCell:
    why = "is formatted as a date or time, but there is none such. Correct the cell or its format"
    return BadCell(f"{serial:.15g}", why)
