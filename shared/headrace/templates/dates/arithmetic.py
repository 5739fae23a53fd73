"""Moves a date, across month ends and clock changes."""

from calendar import monthrange
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import TypeVar

from headrace.templates.errors import ExpressionError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Day = TypeVar("Day", date, datetime)


@contextmanager
def within_the_calendar() -> Iterator[None]:
    try:
        yield
    except (OverflowError, ValueError):
        raise ExpressionError("the date is outside the years 1 to 9999") from None


def in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    """By way of UTC, so that a skipped wall time moves later by the gap."""
    with within_the_calendar():
        return moment.astimezone(UTC).astimezone(zone)


def shifted(day: Day, days: int = 0, months: int = 0) -> Day:
    """On the calendar alone. A day that the month lacks becomes its last."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    with within_the_calendar():
        last = monthrange(year, month + 1)[1]
        return day.replace(year, month + 1, min(day.day, last)) + timedelta(days)


def keeping_the_clock(moment: datetime, days: int = 0, months: int = 0) -> datetime:
    if not days and not months:
        return moment
    return in_zone(shifted(moment, days, months).replace(fold=0), moment.tzinfo)


def after_minutes(moment: datetime, minutes: int) -> datetime:
    with within_the_calendar():
        return (moment.astimezone(UTC) + timedelta(minutes=minutes)).astimezone(moment.tzinfo)


def milliseconds(moment: datetime) -> int:
    """The instant. Python compares two dates of one zone by their wall clocks instead."""
    return (moment - EPOCH) // timedelta(milliseconds=1)
