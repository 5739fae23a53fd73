"""Converts wall-clock times to instants (seconds since 1970), across clock changes."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from headrace.definitions.times import FIRST_YEAR

DAY = timedelta(days=1)
SECOND = timedelta(seconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The margin lets a fire be moved, or repeat into the next day, within the years that Python has.
FIRST_DAY, LAST_DAY = date(FIRST_YEAR, 1, 1), date(9998, 12, 31)
_EARLIEST, _LATEST = (
    (datetime.combine(day, time.min, UTC) - EPOCH) // SECOND
    for day in (FIRST_DAY - 7 * DAY, LAST_DAY + 7 * DAY)
)
_SECOND_MIDNIGHT = time(fold=1)


def instant(day: date, clock: time, zone: ZoneInfo) -> int:
    """A time that is skipped is later by the gap, and one that occurs twice is the first."""
    return int(datetime.combine(day, clock, zone).timestamp())


def dawn(day: date, zone: ZoneInfo) -> int:
    """No time of the day is earlier, even if its midnight is skipped."""
    return min(instant(day, time.min, zone), instant(day, _SECOND_MIDNIGHT, zone))


def is_steady(day: date, zone: ZoneInfo) -> bool:
    """Do the clocks stay as they are through this day and the next?"""
    before = zone.utcoffset(datetime.combine(day, time.min))
    return before == zone.utcoffset(datetime.combine(day + 2 * DAY, _SECOND_MIDNIGHT))


def days_later(moment: int, days: timedelta, zone: ZoneInfo) -> int:
    """At the same time on the wall."""
    wall = datetime.fromtimestamp(moment, zone)
    return instant(wall.date() + days, wall.time().replace(fold=0), zone)


def date_of(moment: int, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(min(max(moment, _EARLIEST), _LATEST), zone).date()


def floor(moment: datetime) -> int:
    return (moment - EPOCH) // SECOND


def ceiling(moment: datetime) -> int:
    return -((EPOCH - moment) // SECOND)


def in_utc(moment: int) -> datetime:
    return datetime.fromtimestamp(moment, UTC)
