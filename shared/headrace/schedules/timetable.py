"""When a schedule fires, and for which plan times."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from heapq import heappop, heappush, merge
from itertools import count
from typing import NamedTuple
from zoneinfo import ZoneInfo

from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.sections.schedule import Schedule
from headrace.schedules import clock
from headrace.schedules.business_days import day_off, has_run_out
from headrace.schedules.clock import DAY
from headrace.schedules.description import in_words
from headrace.schedules.errors import ScheduleError
from headrace.schedules.recurrence import Recurrence

FARTHEST_MOVE = 92
"""In days. A fire with no business day so near is skipped."""
PATIENCE_YEARS = 30
"""A schedule whose fires are all skipped for so long is taken to make no more runs."""
# A day's repeats reach into the next, and a zone that changes sides skips a whole day.
REACH = 2 * DAY


class Entry(NamedTuple):
    at: int
    plan_time: int
    skipped: str | None = None


Group = tuple[int, Iterable[Entry]]
"""An instant that neither it nor any later group has an entry before, and its entries in order."""


def merged(groups: Iterator[Group]) -> Iterator[Entry]:
    """Lazily merge the fires of many days, which may overlap, into one ordered sequence.

    If the groups end in a ScheduleError, it is raised after the last of their entries.
    """
    heap: list[tuple[int, int, int, Entry, Iterator[Entry]]] = []
    ties = count()

    def take(entries: Iterator[Entry]) -> None:
        if entry := next(entries, None):
            heappush(heap, (entry.at, entry.plan_time, next(ties), entry, entries))

    def before(bound: float) -> Iterator[Entry]:
        while heap and heap[0][0] < bound:
            *_, entry, rest = heappop(heap)
            yield entry
            take(rest)

    try:
        for bound, entries in groups:
            yield from before(bound)
            take(iter(entries))
    except ScheduleError:
        yield from before(float("inf"))
        raise
    yield from before(float("inf"))


@dataclass(frozen=True, slots=True)
class Fire:
    at: datetime
    """When it happens, which differs from its plan time if `on_holiday` moved it."""
    plan_time: datetime
    skipped: str | None = None
    """Why it makes no run."""


@dataclass(slots=True)
class _Day:
    """What becomes of the plan times of one day."""

    on: date
    running: Sequence[int]
    """In the order in which they happen."""
    skipped: Sequence[int] = ()
    reason: str | None = None
    moved_to: date | None = None
    at: Callable[[int], int] = int
    """When one of `running` happens."""


class Timetable:
    """Takes times with any offset, and gives them in UTC. All of it may raise ScheduleError."""

    def __init__(self, schedule: Schedule, zone: str, calendar: Calendar | None) -> None:
        """`zone` is the workflow's, and `calendar` the one that the schedule names."""
        if schedule.calendar and calendar is None:
            raise ScheduleError(f'there is no calendar "{schedule.calendar}"')
        self.zone = ZoneInfo(schedule.timezone or zone)
        self._schedule, self._calendar = schedule, calendar
        self._recurrence = Recurrence(schedule, self.zone)

    def in_words(self) -> str:
        return in_words(self._schedule, self.zone.key)

    def fires(self, after: datetime, *, skipped: bool = True) -> Iterator[Fire]:
        """Those that happen strictly after it, by (at, plan_time).

        It ends if the schedule does. If it is the calendar that has no more days for it, the
        last fire is followed by a ScheduleError.
        """
        since = clock.floor(after) + 1
        first = clock.date_of(since, self.zone) - REACH
        if self._calendar and self._schedule.on_holiday == "next":
            worked = self._business_day(self._calendar, first, -DAY)
            first = worked + DAY if worked else first - FARTHEST_MOVE * DAY
        groups = (self._fires_of(day, since, skipped) for day in self._days(first))
        for at, plan_time, reason in merged(groups):
            yield Fire(clock.in_utc(at), clock.in_utc(plan_time), reason)

    def plan_times(self, first: datetime) -> Iterator[datetime]:
        """Those that make runs, from `first` on. A calendar that runs out after some ends them."""
        since = clock.ceiling(first)
        days = self._days(clock.date_of(since, self.zone) - REACH)
        groups = (
            (clock.dawn(day.on, self.zone), _entries(_ascending(day.running), since))
            for day in days
        )
        any_found = False
        try:
            for entry in merged(groups):
                any_found = True
                yield clock.in_utc(entry.plan_time)
        except ScheduleError:
            if not any_found:
                raise

    def latest(self, at_or_before: datetime) -> datetime | None:
        """The last plan time that makes a run."""
        until = min(clock.floor(at_or_before), self._recurrence.closes)
        last = clock.date_of(until, self.zone)
        found: list[int] = []
        stop = None
        for each in self._recurrence.days(last + DAY, backwards=True):
            if (stop and each < stop) or (self._calendar and _is_too_long(each, last)):
                break
            running = _ascending(self._day(each).running)
            if count := bisect_right(running, until):
                found.append(running[count - 1])
                stop = stop or each - DAY
        return clock.in_utc(max(found)) if found else None

    def _fires_of(self, day: _Day, since: int, skipped: bool) -> Group:
        entries = _entries(day.running, since, day.at)
        if skipped and day.skipped:
            entries = merge(entries, _entries(day.skipped, since, reason=day.reason))
        return clock.dawn(min(day.on, day.moved_to or day.on), self.zone), entries

    def _days(self, first: date) -> Iterator[_Day]:
        calendar, idle_since = self._calendar, None
        for each in self._recurrence.days(first):
            day = self._day(each)
            idle_since = None if day.running else idle_since or each
            if calendar and idle_since:
                name = f'the calendar "{calendar.name}"'
                if has_run_out(calendar, each):
                    end = f" after {calendar.workdays[-1]}" if calendar.workdays else ""
                    raise ScheduleError(f"{name} has no business day{end}")
                if _is_too_long(idle_since, each):
                    raise ScheduleError(f"none of the schedule's days is a business day in {name}")
            yield day

    def _day(self, day: date) -> _Day:
        planned, calendar = self._recurrence.instants(day), self._calendar
        reason = calendar and day_off(calendar, day)
        if calendar is None or not reason:
            return _Day(day, planned)
        way = self._schedule.on_holiday
        if way == "skip":
            return _Day(day, (), planned, reason)
        target = self._business_day(calendar, day, DAY if way == "next" else -DAY)
        if target is None:
            reason += f", which has no {way} business day within {FARTHEST_MOVE} days"
            return _Day(day, (), planned, reason)
        return self._moved(day, planned, target, reason)

    def _moved(self, day: date, planned: Sequence[int], target: date, reason: str) -> _Day:
        def at(plan_time: int) -> int:
            return clock.days_later(plan_time, target - day, self.zone)

        if not (clock.is_steady(day, self.zone) and clock.is_steady(target, self.zone)):
            planned = _in_order_once_moved(planned, target - day, self.zone)
        if target > day:
            cut = bisect_right(planned, self._recurrence.closes, key=at)
            running, stranded = planned[:cut], planned[cut:]
            reason += ", and the next business day is after the schedule expires"
        else:
            # The start of a `once` is its plan time, and so no limit on moving it.
            once = self._schedule.frequency == "once"
            cut = 0 if once else bisect_left(planned, self._recurrence.opens, key=at)
            running, stranded = planned[cut:], planned[:cut]
            reason += ", and the previous business day is before the schedule starts"
        return _Day(day, running, _ascending(stranded), reason, target, at)

    @staticmethod
    def _business_day(calendar: Calendar, day: date, step: timedelta) -> date | None:
        near = (day + count * step for count in range(1, FARTHEST_MOVE + 1))
        return next((each for each in near if not day_off(calendar, each)), None)


def _entries(
    planned: Sequence[int], since: int, at: Callable[[int], int] = int, reason: str | None = None
) -> Iterator[Entry]:
    for index in range(bisect_left(planned, since, key=at), len(planned)):
        yield Entry(at(planned[index]), planned[index], reason)


@lru_cache(maxsize=16)
def _in_order_once_moved(planned: Sequence[int], days: timedelta, zone: ZoneInfo) -> list[int]:
    """Remembered, as a schedule that fires every second would sort its whole day each time."""
    return sorted(planned, key=lambda plan_time: clock.days_later(plan_time, days, zone))


def _ascending(planned: Sequence[int]) -> Sequence[int]:
    """Only a list can be out of order, and a range of every second is too long to sort idly."""
    return sorted(planned) if isinstance(planned, list) else planned


def _is_too_long(first: date, last: date) -> bool:
    return last.year - first.year > PATIENCE_YEARS
