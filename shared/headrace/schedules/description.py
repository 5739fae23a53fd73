"""Describes a schedule in plain words."""

from datetime import timedelta

from headrace.definitions.problems import listed
from headrace.definitions.sections.month_days import MonthDay
from headrace.definitions.sections.schedule import Repeat, Schedule
from headrace.definitions.times import DAY_NAMES, END_OF_DAY, WEEKDAYS, format_time
from headrace.schedules.cron import read_cron
from headrace.schedules.recurrence import days_of, weekdays_of

UNITS = {"hour": 3600, "minute": 60, "second": 1}


def in_words(schedule: Schedule, zone: str) -> str:
    start, expires = schedule.start, schedule.expires
    if schedule.frequency == "cron" or start is None:
        parts = [f"{read_cron(schedule.cron or '').in_words()} ({zone})"]
    else:
        parts = [f"{_days(schedule)} at {format_time(start.time())} {zone}"]
    if schedule.repeat:
        parts.append(_repeat(schedule.repeat))
    if schedule.calendar:
        calendar, way = f'the calendar "{schedule.calendar}"', schedule.on_holiday
        moved = f"moved to the {way} business day where {calendar} has a day off"
        parts.append(f"only on business days of {calendar}" if way == "skip" else moved)
    if expires and schedule.frequency != "once":
        clock = "" if expires.time() == END_OF_DAY else f" at {format_time(expires.time())}"
        parts.append(f"ending on {expires.date()}{clock}")
    return ", ".join(parts)


def _days(schedule: Schedule) -> str:
    if schedule.frequency == "weekly":
        names = (DAY_NAMES[WEEKDAYS.index(weekday)] for weekday in weekdays_of(schedule))
        return f"every {listed(names, 'and')}"
    if schedule.frequency == "monthly":
        return f"on the {listed(map(_ordinal, days_of(schedule)), 'and', 32)} of each month"
    if schedule.frequency == "once" and schedule.start:
        return f"once on {schedule.start.date()}"
    return "every day" if schedule.every == 1 else f"every {schedule.every} days"


def _ordinal(day: MonthDay) -> str:
    if isinstance(day, str):
        place, _, name = day.partition(" ")
        return f"{place} {DAY_NAMES[WEEKDAYS.index(name)] if name in WEEKDAYS else name or 'day'}"
    suffix = "th" if day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    return f"{day}{suffix}"


def _repeat(repeat: Repeat) -> str:
    until = "midnight" if repeat.until is None else format_time(repeat.until)
    return f"every {_interval(repeat.every)} until {until}"


def _interval(interval: timedelta) -> str:
    unit = next(unit for unit, size in UNITS.items() if interval.seconds % size == 0)
    count = interval.seconds // UNITS[unit]
    return unit if count == 1 else f"{count} {unit}s"
