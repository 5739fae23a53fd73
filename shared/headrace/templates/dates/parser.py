"""Parses a date by a pattern."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import pairwise

from headrace.templates.dates.arithmetic import in_zone
from headrace.templates.dates.patterns import MONTHS, Field, Pattern, parse_pattern
from headrace.templates.errors import ExpressionError, shortened

READABLE = "yYMdHhamsSZX"
_BLANKS = re.compile(r"[ \t]*")
_DIGITS = re.compile(r"[0-9]{1,9}(?![0-9])")
_MONTH = re.compile("|".join([*MONTHS, *(month[:3] for month in MONTHS)]), re.I | re.A)
_HALF = re.compile("AM|PM", re.I | re.A)
_REST = re.compile(r"[0-9:.,]*+ ?(?P<half>AM|PM)? ?", re.I | re.A)
_OFFSET = re.compile(
    r"(?:GMT|UTC)?([-+])([01][0-9]|2[0-3])(?::?([0-5][0-9])|(?!))?+(?![0-9])|Z|GMT|UTC"
)


def parse_readable_pattern(text: str) -> Pattern:
    pattern = parse_pattern(text)
    if any(isinstance(part, Field) and part.letter not in READABLE for part in pattern):
        raise ExpressionError(f"a date is read only with the letters {' '.join(READABLE)}")
    return pattern


def parse_date(text: str, pattern: Pattern, zone: tzinfo) -> datetime:
    fields: dict[str, int] = {}
    position = 0
    for part, following in pairwise((*pattern, "")):
        end = None
        if isinstance(part, str):
            end = position + len(part) if text.startswith(part, position) else None
        elif found := _find(text, position, part, following):
            fields[part.letter.replace("Y", "y").replace("Z", "X")] = _meaning(part, found)
            end = found.end()
        if end is None:
            detail = f' at character {position + 1} of "{shortened(text)}"'
            raise ExpressionError("the text does not fit the date pattern", detail)
        position = end
    try:
        moment = in_zone(_assembled(fields, zone), zone)
    except ValueError:
        raise ExpressionError("there is no such date", f' as "{shortened(text)}"') from None
    if letter := _left_out(text, position, fields, moment):
        problem = f"the text goes on with what changes its time. Add {letter} to the date pattern"
        raise ExpressionError(problem, f', for "{shortened(text)}"')
    return moment


def _left_out(text: str, position: int, fields: dict[str, int], moment: datetime) -> str | None:
    """A pattern may stop before the seconds, but not before a PM or an offset that matters."""
    rest = _REST.match(text, position)
    if rest is None or not {"H", "h"} & fields.keys():
        return None
    if rest["half"] and (rest["half"].upper() == "PM") != (moment.hour >= 12):
        return "a"
    offset = None if "X" in fields else _OFFSET.match(text, rest.end())
    return "XXX" if offset and timedelta(minutes=_minutes(offset)) != moment.utcoffset() else None


def _is_number(part: Field | str) -> bool:
    if isinstance(part, str):
        return False
    return part.letter in "yYdHhmsS" or (part.letter == "M" and part.width < 3)


def _find(text: str, position: int, field: Field, following: Field | str) -> re.Match[str] | None:
    if blanks := _BLANKS.match(text, position):
        position = blanks.end()
    if not _is_number(field):
        return {"M": _MONTH, "a": _HALF}.get(field.letter, _OFFSET).match(text, position)
    if not _is_number(following):
        return _DIGITS.match(text, position)
    found = _DIGITS.match(text, position, position + field.width)
    return found if found and len(found[0]) == field.width else None


def _meaning(field: Field, found: re.Match[str]) -> int:
    text = found[0]
    if _is_number(field):
        short_year = field.letter in "yY" and field.width <= 2 and len(text) == 2
        return int(text) + (2000 if short_year else 0)
    if field.letter == "M":
        return [month[:3] for month in MONTHS].index(text[:3].title()) + 1
    if field.letter == "a":
        return 12 if text.upper() == "PM" else 0
    return _minutes(found)


def _minutes(offset: re.Match[str]) -> int:
    sign, hours, minutes = offset.groups("0")
    return (int(hours) * 60 + int(minutes)) * (-1 if sign == "-" else 1)


def _assembled(fields: dict[str, int], zone: tzinfo) -> datetime:
    hour = fields.get("H", fields.get("h", 12) % 12 + fields.get("a", 0))
    half = hour // 12 * 12
    clock = hour % 12 or 12
    if fields.get("h", clock) != clock or fields.get("a", half) != half or fields.get("S", 0) > 999:
        raise ValueError
    return datetime(
        *(fields.get("y", 1970), fields.get("M", 1), fields.get("d", 1)),
        *(hour, fields.get("m", 0), fields.get("s", 0), fields.get("S", 0) * 1000),
        tzinfo=timezone(timedelta(minutes=fields["X"])) if "X" in fields else zone,
    )
