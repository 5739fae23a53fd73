"""Tells whether a calendar has a day as a business day, and if not, why."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from datetime import MAXYEAR, date
from functools import lru_cache

from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.problems import listed, quoted
from headrace.definitions.times import DAY_NAMES, WEEKDAYS
from headrace.schedules.errors import ScheduleError

SATURDAY = 5


def day_off(calendar: Calendar, day: date) -> str | None:
    """The reason in words, or None for a business day."""
    if _holds(calendar.workdays, day):
        return None
    country = calendar.country
    name = country and public_holidays(country, calendar.subdivision, day.year).get(day)
    if name or _holds(calendar.holidays, day):
        return f'{name or day} is a holiday in the calendar "{calendar.name}"'
    if not _is_in_the_week(calendar, day):
        return f'{DAY_NAMES[day.weekday()]} is not a business day in the calendar "{calendar.name}"'
    return None


def has_run_out(calendar: Calendar, day: date) -> bool:
    """One with no working week ends with the last of its `workdays`."""
    return calendar.weekdays == [] and (not calendar.workdays or calendar.workdays[-1] < day)


def _is_in_the_week(calendar: Calendar, day: date) -> bool:
    if calendar.weekdays is not None:
        return WEEKDAYS[day.weekday()] in calendar.weekdays
    if calendar.country and calendar.country_week:
        return day not in weekends(calendar.country, calendar.subdivision, day.year)
    return day.weekday() < SATURDAY


def _holds(days: Sequence[date], day: date) -> bool:
    place = bisect_left(days, day)
    return place < len(days) and days[place] == day


@lru_cache(maxsize=4096)
def public_holidays(country: str, subdivision: str | None, year: int) -> Mapping[date, str]:
    import holidays

    region = region_of(country, subdivision)
    # Without a language, the names would follow the server's locale.
    return dict(holidays.country_holidays(country, region, years=year, language="en_US"))


@lru_cache(maxsize=256)
def weekends(country: str, subdivision: str | None, year: int) -> frozenset[date]:
    """Without the days that are worked in exchange for a holiday, as in China."""
    import holidays

    # Such a day in December is listed with the next year's holiday.
    years = range(year, min(year + 1, MAXYEAR) + 1)
    known = holidays.country_holidays(country, region_of(country, subdivision), years=years)
    return frozenset(filter(known.is_weekend, _days_of(year))) - known.weekend_workdays


def has_own_week(country: str, subdivision: str | None, year: int) -> bool:
    """Whether it was anything but Monday to Friday in that year."""
    days_off = weekends(country, subdivision, year)
    return any((day in days_off) != (day.weekday() >= SATURDAY) for day in _days_of(year))


def _days_of(year: int) -> Iterator[date]:
    first, last = date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal()
    return map(date.fromordinal, range(first, last + 1))


def region_of(country: str, written: str | None) -> str | None:
    """The code of a subdivision, also from `by`, `DE-BY` or `Bayern`. Both must be known."""
    import holidays

    codes = _countries().get(country)
    if codes is None:
        advice = "Give its ISO 3166 code, such as DE or US"
        raise ScheduleError(f"no holidays are known for the country {quoted(country)}. {advice}")
    if written is None:
        return None
    names = {**holidays.country_holidays(country).subdivisions_aliases, **{c: c for c in codes}}
    word = written.strip().casefold().removeprefix(f"{country.casefold()}-")
    for name, code in names.items():
        if name.casefold() == word:
            return code
    advice = f"Use {listed(codes, most=100)}" if codes else "It has none, so leave that out"
    raise ScheduleError(f"{country} has no subdivision {quoted(written)}. {advice}")


@lru_cache(maxsize=1)
def _countries() -> Mapping[str, Sequence[str]]:
    import holidays

    return holidays.list_supported_countries()
