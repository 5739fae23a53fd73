"""Checks that a Calendar has business days, and a country whose holidays are known."""

from collections.abc import Iterator

from headrace.checks.findings import Finding
from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.problems import listed
from headrace.schedules.business_days import has_own_week, region_of
from headrace.schedules.errors import ScheduleError

SAMPLE_YEAR = 2025  # fixed, so that a file that is valid today is valid tomorrow


def check_calendar(calendar: Calendar, subject: str, *, whole: bool = True) -> Iterator[Finding]:
    """Unless it is `whole`, a key may be absent only because it could not be read."""
    if calendar.country is not None:
        yield from _country(calendar.country, calendar.subdivision, subject)
    elif calendar.subdivision and whole:
        yield Finding(("subdivision",), f'{subject} has a "subdivision" but no "country"')
    if calendar.weekdays == [] and not calendar.workdays and whole:
        advice = 'List some "weekdays" or "workdays"'
        yield Finding(("weekdays",), f"{subject} has no business day", advice=advice)
    if both := sorted(set(calendar.holidays).intersection(calendar.workdays)):
        message = f'{subject} has {listed(both, "and", 5)} in both "holidays" and "workdays"'
        yield Finding(("workdays",), message, advice="Keep each day in one of them")


def check_week(calendar: Calendar, subject: str) -> Iterator[Finding]:
    """Runs only on a calendar with no other problem. A stored one keeps its days regardless."""
    country, is_listed = calendar.country, calendar.weekdays is not None
    if calendar.country_week and not country:
        yield Finding(("country_week",), f'{subject} has "country_week" but no "country"')
    elif calendar.country_week and is_listed:
        message = f'{subject} has both "country_week" and "weekdays"'
        yield Finding(("country_week",), message, advice="Keep one of them")
    is_open = not (calendar.country_week or is_listed)
    if country and is_open and has_own_week(country, calendar.subdivision, SAMPLE_YEAR):
        message = f"{subject} is for {country}, whose working week is not always Monday to Friday"
        advice = 'Write "country_week: true" for that week, or "weekdays: mon-fri"'
        yield Finding(("country",), message, advice=advice)


def _country(country: str, subdivision: str | None, subject: str) -> Iterator[Finding]:
    for key, region in (("country", None), ("subdivision", subdivision)):
        try:
            region_of(country, region)
        except ScheduleError as error:
            yield Finding((key,), f"in {subject}, {error}")
            return
