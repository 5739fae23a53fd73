"""Timetables for tests, written as briefly as a workflow file would."""

from datetime import datetime
from itertools import islice

from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.sections.schedule import Schedule
from headrace.schedules.timetable import Timetable

at = datetime.fromisoformat


def calendar(**keys):
    return Calendar(kind="Calendar", name="office", **keys)


def schedule(frequency, start=None, by=None, **keys):
    return Schedule(frequency=frequency, start=start, calendar=by and by.name, **keys)


def timetable(frequency, start=None, zone="UTC", by=None, **keys):
    return Timetable(schedule(frequency, start, by, **keys), zone, by)


def local(table, moment):
    return moment.astimezone(table.zone).isoformat(timespec="minutes")


def coming(table, first, count):
    return [local(table, each) for each in islice(table.plan_times(at(first)), count)]
