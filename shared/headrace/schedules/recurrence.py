"""The days and instants at which a schedule is due, before its calendar is applied."""

from bisect import bisect_left, bisect_right
from calendar import SATURDAY, monthrange
from collections.abc import Callable, Iterator, Sequence
from datetime import date, time
from functools import lru_cache
from sys import maxsize
from zoneinfo import ZoneInfo

from headrace.definitions.sections.month_days import MONDAY_TO_FRIDAY, PLACES, MonthDay
from headrace.definitions.sections.schedule import Schedule
from headrace.definitions.times import WEEKDAYS, Weekday
from headrace.schedules.clock import DAY, FIRST_DAY, LAST_DAY, instant, is_steady
from headrace.schedules.cron import read_cron
from headrace.schedules.errors import ScheduleError

# The rarest day that cron can name, such as a fifth Monday in February, comes within 40 years.
LONGEST_GAP = 41 * 366


class Recurrence:
    """A fire that repeats past midnight belongs to the day on which the repeats began."""

    def __init__(self, schedule: Schedule, zone: ZoneInfo) -> None:
        self._schedule, self._zone = schedule, zone
        start, expires = schedule.start, schedule.expires
        self._cron = read_cron(schedule.cron or "") if schedule.frequency == "cron" else None
        if start is None and self._cron is None:
            raise ScheduleError(f'a {schedule.frequency} schedule needs "start"')
        self._clock = start.time() if start else time.min
        self._first = start.date() if start else FIRST_DAY
        self._last = min(expires.date(), LAST_DAY) if expires else LAST_DAY
        if schedule.frequency == "once":
            self._last = min(self._first, self._last)
        self.opens = instant(self._first, self._clock, zone)
        self.closes = instant(expires.date(), expires.time(), zone) if expires else maxsize
        self._is_on = self._rule()

    def _rule(self) -> Callable[[date], bool]:
        schedule = self._schedule
        if self._cron:
            return self._cron.is_on
        if schedule.frequency == "weekly":
            weekdays = weekdays_of(schedule)
            return lambda day: WEEKDAYS[day.weekday()] in weekdays
        if schedule.frequency == "monthly":
            days = days_of(schedule)
            return lambda day: any(day.day == number_of(each, day.year, day.month) for each in days)
        return lambda day: (day - self._first).days % schedule.every == 0

    def days(self, since: date, *, backwards: bool = False) -> Iterator[date]:
        """From `since`, which is included."""
        day = min(since, self._last) if backwards else max(since, self._first)
        step, gap = -DAY if backwards else DAY, 0
        while self._first <= day <= self._last and gap < LONGEST_GAP:
            gap += 1
            if self._is_on(day):
                gap = 0
                yield day
            day += step

    def instants(self, day: date) -> Sequence[int]:
        """Ascending, from its start to its expiry. No two days have one in common."""
        found = self._on(day)
        if not is_steady(day, self._zone) and self._is_on(day + DAY) and day < self._last:
            following = self._on(day + DAY)
            if found[-1] >= following[0]:
                found = tuple(sorted(set(found).difference(following)))
        return found[bisect_left(found, self.opens) : bisect_right(found, self.closes)]

    def _on(self, day: date) -> Sequence[int]:
        if self._cron:
            return self._cron.instants(day, self._zone)
        first, repeat = instant(day, self._clock, self._zone), self._schedule.repeat
        if repeat is None:
            return (first,)
        if repeat.until is None:
            last = instant(day + DAY, time.min, self._zone) - 1
        else:
            last_day = day + DAY if repeat.until < self._clock else day
            last = instant(last_day, repeat.until, self._zone)
        # A clock change can push the first fire past the end of its repeats.
        return range(first, max(first, last) + 1, repeat.every.seconds)


def weekdays_of(schedule: Schedule) -> list[Weekday]:
    if schedule.weekdays is None and schedule.start:
        return [WEEKDAYS[schedule.start.weekday()]]
    return schedule.weekdays or []


@lru_cache(maxsize=4096)
def number_of(day: MonthDay, year: int, month: int) -> int:
    """Which day of that month it is."""
    if isinstance(day, int):
        return day
    first, length = monthrange(year, month)
    place, _, name = day.partition(" ")
    if not name:
        return length
    wanted = WEEKDAYS[:SATURDAY] if name == MONDAY_TO_FRIDAY else (name,)
    numbers = [n + 1 for n in range(length) if WEEKDAYS[(first + n) % 7] in wanted]
    return numbers[-1 if place == "last" else PLACES.index(place)]


def days_of(schedule: Schedule) -> list[MonthDay]:
    if schedule.days is None and schedule.start:
        return [schedule.start.day]
    return schedule.days or []
