"""The functions that find the nth workday, or day off, before or after the plan date."""

from datetime import date

from headrace.definitions.kinds.calendar import Calendar
from headrace.schedules.business_days import day_off
from headrace.schedules.errors import ScheduleError
from headrace.templates.dates.patterns import Pattern
from headrace.templates.errors import ExpressionError, shortened, suggestion
from headrace.templates.functions.date_util import add_days, format_date
from headrace.templates.functions.signatures import DatePattern, Function, String, Whole
from headrace.templates.limits import Budget
from headrace.templates.scope_reader import ScopeReader

SATURDAY = 5
DAY_COST = 2000
LONGEST_SEARCH = 10 * 366
"""If no such day comes in so many, there is none."""
ORDINALS = range(1, date.max.toordinal() + 1)


def by_the_schedule(step: int, *, working: bool) -> Function:
    """By the calendar of the run's schedule, else Monday to Friday."""

    def counted(reading: ScopeReader, count: Whole, pattern: DatePattern) -> str | None:
        return _nth(reading, reading.scope.calendar, count, pattern, step, working)

    return Function(counted, reads="workdays")


def by_a_calendar(step: int, *, working: bool) -> Function:
    def counted(
        reading: ScopeReader, name: String, count: Whole, pattern: DatePattern
    ) -> str | None:
        return _nth(reading, name, count, pattern, step, working)

    return Function(counted, reads="calendar")


def _nth(
    reading: ScopeReader, name: str | None, count: int, pattern: Pattern, step: int, working: bool
) -> str | None:
    calendars, day = reading.scope.calendars, reading.plan_time.date()
    if count < 1:
        raise ExpressionError("days are counted from 1", f", not {count}")
    if name is not None and name not in calendars:
        detail = f' as "{shortened(name)}"{suggestion(name, calendars)}'
        raise ExpressionError("there is no such calendar", detail)
    if day.toordinal() + step * count not in ORDINALS:
        return None
    if name is None:
        distance: int | None = _by_the_week(day, count, step, working)
    else:
        distance = _day_by_day(calendars[name], day, count, step, working, reading.work)
    if distance is None or day.toordinal() + step * distance not in ORDINALS:
        return None
    return format_date(add_days(reading.plan_time, step * distance), pattern)


def _by_the_week(day: date, count: int, step: int, working: bool) -> int:
    week = [n for n in range(1, 8) if ((day.weekday() + step * n) % 7 < SATURDAY) == working]
    weeks, rest = divmod(count - 1, len(week))
    return weeks * 7 + week[rest]


def _day_by_day(
    calendar: Calendar, day: date, count: int, step: int, working: bool, work: Budget
) -> int | None:
    distance = last_found = 0
    while count:
        distance += 1
        ordinal = day.toordinal() + step * distance
        if ordinal not in ORDINALS or distance - last_found > LONGEST_SEARCH:
            return None
        work.spend(DAY_COST)
        try:
            if (day_off(calendar, date.fromordinal(ordinal)) is None) == working:
                count, last_found = count - 1, distance
        except ScheduleError as error:
            raise ExpressionError("the calendar cannot be read", f": {error}") from None
    return distance
