"""The rules of schedules, followed slowly: by watching a zone's clock, minute by minute."""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)
CLOCK_CHANGES = [
    ("Europe/Berlin", "2027-03-28"),
    ("Europe/Berlin", "2027-10-31"),
    ("America/New_York", "2027-11-07"),
    ("Australia/Lord_Howe", "2027-04-04"),  # by half an hour
    ("Australia/Lord_Howe", "2027-10-03"),
    ("Pacific/Apia", "2011-12-30"),  # a day that never was
    ("America/Sao_Paulo", "2018-02-18"),  # at midnight
    ("America/Sao_Paulo", "2018-11-04"),
    ("Pacific/Chatham", "2027-04-04"),  # at 03:45
    ("Pacific/Chatham", "2027-09-26"),
    ("America/Nuuk", "2027-03-27"),  # from 23:00 into the next day
    ("America/St_Johns", "2010-11-07"),  # from 00:01 back into the day before
    ("Antarctica/Troll", "2027-10-31"),  # by two hours
    ("Africa/Cairo", "2027-04-30"),  # on a weekday
]


class Clock:
    def __init__(self, zone, around):
        self.zone, self.seen = ZoneInfo(zone), defaultdict(list)
        first = datetime.combine(around - 14 * DAY, time.min, UTC)
        for minutes in range(28 * 24 * 60):
            moment = first + minutes * MINUTE
            self.seen[self.shows(moment)].append(moment)

    def shows(self, moment):
        return moment.astimezone(self.zone).replace(tzinfo=None, fold=0)

    def first(self, wall):
        """Or, for a time that is skipped, when it would have come."""
        earlier = wall
        while not self.seen.get(earlier):
            earlier -= MINUTE
        return self.seen[earlier][0] + (wall - earlier)


@cache
def clock_of(zone, day):
    return Clock(zone, date.fromisoformat(day))


def names(field, number):
    """The cron fields that the tests draw: `*`, `*/N` and lists."""
    if field.startswith("*"):
        return number % int(field[2:] or 1) == 0
    return str(number) in field.split(",")


def is_due(schedule, day):
    match schedule.frequency:
        case "once":
            return day == schedule.start.date()
        case "daily":
            return (day - schedule.start.date()).days % schedule.every == 0
        case "weekly":
            return day.strftime("%a").lower() in schedule.weekdays
        case "monthly":
            is_last = (day + DAY).month != day.month
            return day.day in schedule.days or (is_last and "last" in schedule.days)
    return names(schedule.cron.split()[4], day.isoweekday() % 7)


def times_on(schedule, day, clock):
    if schedule.cron:
        minute, hour, *_ = schedule.cron.split()
        for wall in (datetime.combine(day, time(h, m)) for h in range(24) for m in range(60)):
            if names(minute, wall.minute) and names(hour, wall.hour):
                yield clock.first(wall)
                yield from clock.seen.get(wall, []) if "*" in minute + hour else []
        return
    moment, repeat = clock.first(datetime.combine(day, schedule.start.time())), schedule.repeat
    yield moment
    if repeat is None:
        return
    if repeat.until is None:
        last = clock.first(datetime.combine(day + DAY, time.min)) - MINUTE
    else:
        overnight = repeat.until < schedule.start.time()
        last = clock.first(datetime.combine(day + overnight * DAY, repeat.until))
    while (moment := moment + repeat.every) <= last:
        yield moment


def all_fires(schedule, days_off, clock):
    """(at, plan time, whether it is skipped), for a schedule that starts and expires."""
    opens, closes = clock.first(schedule.start), clock.first(schedule.expires)
    days, day = {}, schedule.start.date()
    while day <= schedule.expires.date():
        if is_due(schedule, day):
            days |= {at: day for at in times_on(schedule, day, clock) if opens <= at <= closes}
        day += DAY
    fires = []
    for plan_time, day in days.items():
        at, moved = plan_time, day
        while moved in days_off and schedule.on_holiday != "skip":
            moved += DAY if schedule.on_holiday == "next" else -DAY
            at = clock.first(clock.shows(plan_time) + (moved - day))
        too_early = at < opens and schedule.frequency != "once"
        skipped = moved in days_off or too_early or at > closes
        fires.append((plan_time if skipped else at, plan_time, skipped))
    return sorted(fires)
