"""Suggests five cron fields in place of an expression of Quartz, Spring or AWS EventBridge.

None of them is read as it is: they agree neither on the fields nor on the number of Sunday.
"""

import re

from headrace.schedules.errors import ScheduleError

WEEK = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
DAY = rf"([1-7]|{'|'.join(WEEK)})"
RANGE = re.compile(rf"(?:\*|{DAY}(?:-{DAY})?)(?:/([1-7]))?")
NTH = re.compile(rf"{DAY}(l|#[1-5])")


def five_fields(fields: list[str]) -> tuple[str, list[str]]:
    """Whose expression these six or seven are, and what to write. It raises if nothing will do."""
    if len(fields) == 6 and "?" in (fields[2], fields[4]):
        source, fields = "AWS EventBridge", ["0", *fields]
    elif "?" in (fields[3], fields[5]):
        source = "Quartz"
    else:
        source = "Spring"
    second, minute, hour, day, month, weekday, year = (*fields, "*")[:7]
    if second not in ("0", "00"):
        raise ScheduleError('For seconds, use a daily schedule, with "start" and "repeat"')
    if year != "*":
        raise ScheduleError('Leave out the year, and bound the schedule by "start" and "expires"')
    if re.search(r"[0-9]W|L-", day.upper()):
        raise ScheduleError(
            'It has no W or L-N. For a day that moves to a business day, use "calendar" and '
            '"on_holiday"'
        )
    day, weekday = (each.replace("?", "*") for each in (day, weekday))
    if source != "Spring":
        weekday = named_weekdays(weekday)
    if "*" not in (day, weekday):
        raise ScheduleError("Leave out the seconds, and mind that either day field matches here")
    if source == "Spring" and (len(fields) == 7 or "/" in weekday):
        raise ScheduleError("Leave out the seconds and the year, and write weekdays by name")
    return source, [minute, hour, day, month, weekday]


def named_weekdays(field: str) -> str:
    """Quartz's day of the week, which counts from 1 for Sunday, in crontab's words."""
    return field if field == "*" else ",".join(map(_named, field.lower().split(",")))


def _named(term: str) -> str:
    if term == "l":
        return "sat"
    if nth := NTH.fullmatch(term):
        return f"{_index(nth[1])}L" if nth[2] == "l" else WEEK[_index(nth[1])] + nth[2]
    found = RANGE.fullmatch(term)
    if found is None:
        raise ScheduleError(f'Quartz has no day of the week "{term[:40]}"')
    first, last, step = found.groups()
    start = _index(first or "sun")
    end = _index(last or ("sat" if step or not first else first))
    if last and not step and start < end:
        return f"{WEEK[start]}-{WEEK[end]}"
    return ",".join((WEEK * 2)[start : start + (end - start) % 7 + 1 : int(step or 1)])


def _index(day: str) -> int:
    return WEEK.index(day) if day in WEEK else int(day) - 1
