import random
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice

import pytest

from headrace.definitions.times import WEEKDAYS
from headrace.schedules.timetable import Timetable
from tests.unit.schedules.reference import CLOCK_CHANGES, DAY, MINUTE, all_fires, clock_of
from tests.unit.schedules.timetables import calendar, schedule, timetable

each_change = pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES)


def some_time(chance):
    hour = chance.choice([0, 0, 1, 2, 2, 3, 12, 23, 23])
    return time(hour, chance.choice([0, 0, 15, 30, 50]))


def some_schedule(chance, around, by):
    frequency = chance.choice(["once", "daily", "daily", "weekly", "monthly", "cron", "cron"])
    start = around - chance.randint(0, 1 if frequency == "once" else 4) * DAY
    keys = {
        "start": datetime.combine(start, some_time(chance)),
        "expires": datetime.combine(around + chance.randint(0, 4) * DAY, some_time(chance)),
        "on_holiday": chance.choice(["skip", "next", "previous"]),
    }
    if frequency == "cron":
        minute = chance.choice(["0", "20", "15,45", "0,10,50", "*/20"])
        hour = chance.choice(["*", "*/2", "2", "1,2,3", "0,23", "3"])
        keys["cron"] = f"{minute} {hour} * * {chance.choice(['*', '*', '0,5', '6'])}"
    elif frequency == "daily":
        keys["every"] = chance.choice([1, 1, 2, 3])
    elif frequency == "weekly":
        keys["weekdays"] = chance.sample(WEEKDAYS, 4)
    elif frequency == "monthly":
        keys["days"] = [around.day, (around - DAY).day, 31, "last"]
    if frequency not in ("once", "cron") and chance.random() < 0.7:
        every = chance.choice(["25m", "30m", "1h", "5h"])
        keys["repeat"] = {"every": every, "until": chance.choice([None, some_time(chance)])}
    return schedule(frequency, by=by, **keys)


@each_change
def test_any_schedule_agrees_with_watching_the_clock(zone, day):
    chance, clock, around = random.Random(zone + day), clock_of(zone, day), date.fromisoformat(day)
    compared = 0
    for _ in range(60):
        days_off = {around + chance.randint(-3, 3) * DAY for _ in range(chance.choice([0, 2, 5]))}
        by = calendar(weekdays=list(WEEKDAYS), holidays=list(days_off)) if days_off else None
        drawn = some_schedule(chance, around, by)
        table, expected = Timetable(drawn, zone, by), all_fires(drawn, days_off, clock)
        planned = sorted(plan_time for _, plan_time, skipped in expected if not skipped)
        noon = datetime.combine(around, time(12), UTC)
        moments = [noon + chance.uniform(-4, 4) * DAY for _ in range(2)]
        moments += [fire[0] for fire in chance.sample(expected, min(2, len(expected)))]
        for moment in (noon - 12 * DAY, *moments):
            fires = [(f.at, f.plan_time, bool(f.skipped)) for f in table.fires(moment)]
            assert fires == [fire for fire in expected if fire[0] > moment], (drawn, moment)
            assert list(table.plan_times(moment)) == [at for at in planned if at >= moment]
            assert table.latest(moment) == max((at for at in planned if at <= moment), default=None)
        compared += len(expected)
    assert compared > 100


@each_change
def test_the_next_fire_is_later_than_each_minute_of_a_day_on_which_clocks_change(zone, day):
    tables = [
        timetable("daily", "2000-01-01T02:30", zone),
        timetable("daily", "2000-01-01T00:00", zone, repeat={"every": "20m"}),
        timetable("cron", zone=zone, cron="30 0-3,23 * * *"),
        timetable("cron", zone=zone, cron="*/7 * * * *"),
    ]
    first = datetime.combine(date.fromisoformat(day), time.min, tables[0].zone).astimezone(UTC)
    minutes = [first + count * MINUTE for count in range(-120, 26 * 60)]
    for table in tables:
        ahead = [fire.at for fire in islice(table.fires(minutes[0]), 300)]
        for moment in minutes:
            ahead = ahead[1:] if ahead[0] <= moment else ahead
            assert moment < next(table.fires(moment.astimezone(table.zone))).at == ahead[0]


def test_any_cron_that_is_accepted_has_words_and_times():
    chance = random.Random(1)
    fields = [
        ["*", "0", "*/15", "5-20/5", "1,2,59", "7/30"],
        ["*", "0", "*/6", "9-17", "1,13"],
        ["*", "1", "L", "LW", "1-7", "*/10", "15,L"],
        ["*", "2", "jan-MAR", "*/3", "1,12"],
        ["*", "0", "7", "mon-fri", "5L", "1#2", "*/2"],
    ]
    moment = datetime(2027, 1, 1, tzinfo=UTC)
    for _ in range(300):
        table = timetable("cron", cron=" ".join(map(chance.choice, fields)))
        assert table.in_words().endswith(" (UTC)")
        for first in islice(table.plan_times(moment), 1):
            assert table.latest(first) == first
            assert table.latest(first - timedelta(seconds=1)) < moment
