"""A day of a monthly schedule: `15`, `last`, `last fri`, `second mon` or `first weekday`."""

import re
from contextlib import suppress

from headrace.definitions.problems import quoted
from headrace.definitions.times import WEEKDAYS, parse_weekday

MonthDay = int | str
PLACES = ("first", "second", "third", "fourth", "last")
SHORT_PLACES = dict(zip(("1st", "2nd", "3rd", "4th"), PLACES, strict=False))
MONDAY_TO_FRIDAY = "weekday"
ALL_DAYS: list[MonthDay] = [
    *range(1, 32),
    "last",
    *(f"{place} {day}" for place in PLACES for day in (*WEEKDAYS, MONDAY_TO_FRIDAY)),
]


def parse_month_day(value: object) -> MonthDay:
    words = " ".join(str(value).lower().split())
    day: MonthDay = words
    place, _, name = words.partition(" ")
    if number := re.fullmatch(r"([0-9]{1,2})(?:st|nd|rd|th)?", words):
        day = int(number[1])
    elif name:
        with suppress(ValueError):
            name = parse_weekday(name)
        day = f"{SHORT_PLACES.get(place, place)} {name}"
    if day not in ALL_DAYS:
        raise ValueError(
            "must be a day of the month from 1 to 31, last, or one such as "
            f'"second mon" or "last fri", not {quoted(value)}'
        )
    return day


def in_month_order(days: list[MonthDay]) -> list[MonthDay]:
    return sorted(set(days), key=ALL_DAYS.index)
