"""Formats a date by a pattern of Java's SimpleDateFormat, in the US locale."""

import re
from calendar import isleap
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from headrace.templates.errors import ExpressionError
from headrace.templates.limits import check_length, remembered

LETTERS = "GyYMwWDdFEuaHkKhmsSzZX"
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_TOKEN = re.compile(r"(?P<field>([A-Za-z])\2*+)|''|'(?P<quoted>(?:[^']|''|(?!))*+)'|[^A-Za-z']++|'")


class Field(NamedTuple):
    letter: str
    width: int


Pattern = tuple[Field | str, ...]


@remembered
def parse_pattern(pattern: str) -> Pattern:
    return tuple(_part(token) for token in _TOKEN.finditer(pattern))


def _part(token: re.Match[str]) -> Field | str:
    if token[0] == "'":
        raise ExpressionError("the date pattern has a ' that is not closed")
    if not token["field"]:
        return (token["quoted"] or token[0]).replace("''", "'")
    field = Field(token[0][0], len(token[0]))
    if field.letter not in LETTERS:
        raise ExpressionError(
            "the date pattern has an unknown letter",
            f", {field.letter}. Write '{field.letter}' for the letter itself",
        )
    if field.letter == "X" and field.width > 3:
        raise ExpressionError("a date pattern's offset is X, XX or XXX")
    return field


def format_date(moment: datetime, pattern: Pattern) -> str:
    letters = {part.letter for part in pattern if isinstance(part, Field)}
    by_week = "w" in letters and letters.isdisjoint("Md")
    parts = [part if isinstance(part, str) else _field(moment, part, by_week) for part in pattern]
    check_length(sum(map(len, parts)))
    return "".join(parts)


def _field(moment: datetime, field: Field, by_week: bool) -> str:
    letter, width = field
    if letter in "yY":
        year = _week(moment)[0] if letter == "Y" and by_week else moment.year
        return str(year % 100 if width == 2 else year).zfill(width)
    if letter == "E" or (letter == "M" and width >= 3):
        name = WEEKDAYS[moment.weekday()] if letter == "E" else MONTHS[moment.month - 1]
        return name if width >= 4 else name[:3]
    if letter in "ZX":
        return _offset(moment.utcoffset() or timedelta(), field)
    if letter in _WORDS:
        return _WORDS[letter](moment)
    return str(_NUMBERS[letter](moment)).zfill(width)


def _offset(offset: timedelta, field: Field) -> str:
    if field.letter == "X" and not offset:
        return "Z"
    sign = "-" if offset < timedelta() else "+"
    hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
    if field == ("X", 1):
        return f"{sign}{hours:02}"
    return f"{sign}{hours:02}{':' if field == ('X', 3) else ''}{minutes:02}"


def _days_to_saturday(moment: datetime) -> int:
    return 6 - moment.isoweekday() % 7


def _week(moment: datetime) -> tuple[int, int]:
    """The week-year and the week: those of the Saturday that ends it."""
    saturday = moment.timetuple().tm_yday + _days_to_saturday(moment)
    if saturday > 365 + isleap(moment.year):
        return moment.year + 1, 1
    return moment.year, (saturday + 6) // 7


_WORDS: Mapping[str, Callable[[datetime], str]] = {
    "G": lambda moment: "AD",
    "a": lambda moment: "AM" if moment.hour < 12 else "PM",
    "z": lambda moment: moment.tzname() or "",
}
_NUMBERS: Mapping[str, Callable[[datetime], int]] = {
    "M": lambda moment: moment.month,
    "w": lambda moment: _week(moment)[1],
    "W": lambda moment: (moment.day + _days_to_saturday(moment) + 6) // 7,
    "D": lambda moment: moment.timetuple().tm_yday,
    "d": lambda moment: moment.day,
    "F": lambda moment: (moment.day + 6) // 7,
    "u": lambda moment: moment.isoweekday(),
    "H": lambda moment: moment.hour,
    "k": lambda moment: moment.hour or 24,
    "K": lambda moment: moment.hour % 12,
    "h": lambda moment: moment.hour % 12 or 12,
    "m": lambda moment: moment.minute,
    "s": lambda moment: moment.second,
    "S": lambda moment: moment.microsecond // 1000,
}
