"""Does a calendar have business days, and a country whose holidays are known?"""

from collections.abc import Iterator

from headrace.definitions.calendar import Calendar
from headrace.definitions.checks.findings import Finding
from headrace.definitions.problems import listed
from headrace.schedules.business import region_of
from headrace.schedules.errors import ScheduleError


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


def _country(country: str, subdivision: str | None, subject: str) -> Iterator[Finding]:
    for key, region in (("country", None), ("subdivision", subdivision)):
        try:
            region_of(country, region)
        except ScheduleError as error:
            yield Finding((key,), f"in {subject}, {error}")
            return
