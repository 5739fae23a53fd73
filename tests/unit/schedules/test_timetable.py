from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

import pytest

from headrace.schedules.description import in_words
from headrace.schedules.errors import ScheduleError
from headrace.schedules.timetable import Fire, Timetable
from tests.unit.schedules.timetables import at, calendar, coming, local, schedule, timetable

BERLIN = "Europe/Berlin"
OFFICE = calendar(country="DE")
EVER, NEVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


def fires(table, after, count):
    return [
        (f"{fire.at:%a %d %H:%M}", f"{fire.plan_time:%a %d}", fire.skipped)
        for fire in islice(table.fires(at(after)), count)
    ]


def test_a_schedule_that_is_started_again_has_nothing_due_until_its_next_time():
    for table in (
        timetable("cron", cron="* * * * *"),
        timetable("daily", "2027-01-01", repeat={"every": "1m"}),
    ):
        assert next(table.fires(at("2027-01-04T10:30:30Z"))).at == at("2027-01-04T10:31Z")


def test_an_hourly_window_keeps_to_the_hour_whenever_it_is_asked_again():
    repeat = {"every": "1h", "until": "16:00"}
    table = timetable("daily", "2027-01-01T06:00", "America/Chicago", repeat=repeat)

    def between(first, last):
        due = takewhile(lambda fire: fire.at <= at(last), table.fires(at(first)))
        return [local(table, fire.at) for fire in due]

    early = between("2027-06-07T05:30-05:00", "2027-06-07T09:10-05:00")
    late = between("2027-06-07T09:10-05:00", "2027-06-07T23:59-05:00")
    assert early + late == [f"2027-06-07T{hour:02}:00-05:00" for hour in range(6, 17)]


def test_the_schedules_own_zone_wins_and_times_are_in_utc():
    table = timetable("daily", "2027-01-01T09:00", BERLIN, timezone="Asia/Tokyo")
    assert table.zone.key == "Asia/Tokyo"
    assert next(table.fires(EVER)).at.isoformat() == "2027-01-01T00:00:00+00:00"


def test_a_fraction_of_a_second_falls_on_the_right_side():
    table = timetable("daily", "1990-01-01", repeat={"every": "1s"})
    second, moment = at("2027-01-04T10:00:00Z"), at("2027-01-04T10:00:00.5Z")
    following = second + timedelta(seconds=1)
    assert next(table.fires(second)).at == next(table.fires(moment)).at == following
    assert (next(table.plan_times(moment)), table.latest(moment)) == (following, second)


def test_weekly_and_monthly_take_the_day_of_their_start_unless_given_others():
    assert coming(timetable("weekly", "2027-01-06"), "2027-01-07T00:00Z", 1) == [
        "2027-01-13T00:00+00:00"
    ]
    assert coming(timetable("monthly", "2027-01-06"), "2027-01-07T00:00Z", 1) == [
        "2027-02-06T00:00+00:00"
    ]


@pytest.mark.parametrize(
    ("cron", "first"),
    [
        ("@weekly", "2027-01-03T00:00"),
        ("0 0 29 2 *", "2028-02-29T00:00"),
        ("0 0 * 2 mon#5", "2044-02-29T00:00"),
        ("0 18 LW * *", "2027-01-29T18:00"),
        ("0 0 */2 * sun", "2027-01-03T00:00"),
        ("0 0 * * 7", "2027-01-03T00:00"),
    ],
)
def test_cron_is_read_as_crontab_reads_it(cron, first):
    assert coming(timetable("cron", cron=cron), "2027-01-02T00:00Z", 1) == [first + "+00:00"]


def test_a_fixed_cron_time_that_is_skipped_is_later_by_the_gap():
    table = timetable("cron", zone=BERLIN, cron="30 2 * * *")
    assert coming(table, "2027-03-28T00:00Z", 1) == ["2027-03-28T03:30+02:00"]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Etc/GMT+12"])
def test_the_ends_of_time_can_be_asked_about(zone):
    table = timetable("cron", zone=zone, cron="@daily", expires="9999-12-31", by=calendar())
    assert list(table.fires(NEVER)) == list(table.plan_times(NEVER)) == []
    assert table.latest(EVER) is None
    assert next(table.plan_times(EVER)) < table.latest(NEVER)


def test_a_skipped_fire_says_which_holiday_or_weekday_it_fell_on(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "de")
    by = calendar(country="DE", holidays=["2027-03-25"])
    table = timetable("daily", "2027-01-01T09:00", by=by)
    assert [reason for *_, reason in fires(table, "2027-03-24T00:00Z", 4)] == [
        None,
        '2027-03-25 is a holiday in the calendar "office"',
        'Good Friday is a holiday in the calendar "office"',
        'Saturday is not a business day in the calendar "office"',
    ]
    assert coming(table, "2027-03-25T00:00Z", 1) == ["2027-03-30T09:00+00:00"]
    assert next(table.fires(at("2027-03-25T00:00Z"), skipped=False)).at == at("2027-03-30T09:00Z")
    assert table.latest(at("2027-03-29T12:00Z")) == at("2027-03-24T09:00Z")


@pytest.mark.parametrize("subdivision", ["BY", "by", "DE-BY", "Bayern"])
def test_a_subdivision_adds_its_holidays_and_workdays_overrule_all(subdivision):
    by = calendar(country="de", subdivision=subdivision, workdays=["2027-01-01", "2027-01-02"])
    days = coming(timetable("daily", "2027-01-01", by=by), "2027-01-01T00:00Z", 5)
    assert [day[8:10] for day in days] == ["01", "02", "04", "05", "07"]


def test_moved_fires_keep_their_plan_times_and_come_in_the_order_in_which_they_happen():
    later = timetable("daily", "2027-01-01T09:00", by=OFFICE, on_holiday="next")
    assert fires(later, "2027-03-30T08:00Z", 6) == [
        *(("Tue 30 09:00", day, None) for day in ("Fri 26", "Sat 27", "Sun 28", "Mon 29")),
        ("Tue 30 09:00", "Tue 30", None),
        ("Wed 31 09:00", "Wed 31", None),
    ]
    earlier = timetable(
        "monthly", "2027-01-01T18:00", days="last", by=OFFICE, on_holiday="previous"
    )
    assert fires(earlier, "2027-01-01T00:00Z", 1) == [("Fri 29 18:00", "Sun 31", None)]
    assert fires(earlier, "2027-01-29T18:00Z", 1) == [("Fri 26 18:00", "Sun 28", None)]


def test_no_fire_is_moved_past_the_expiry_or_before_the_start():
    keys = {"start": "2027-01-09T09:00", "expires": "2027-01-09", "by": OFFICE}
    for way, why in (("next", "after the schedule expires"), ("previous", "before the schedule")):
        [fire] = timetable("daily", on_holiday=way, **keys).fires(EVER)
        assert fire.at == fire.plan_time and why in fire.skipped
    once = timetable("once", on_holiday="previous", **keys)
    assert list(once.fires(EVER)) == [Fire(at("2027-01-08T09:00Z"), at("2027-01-09T09:00Z"))]


@pytest.mark.parametrize("way", ["skip", "next", "previous"])
def test_a_calendar_with_no_business_day_is_an_error(way):
    table = timetable("daily", "2027-01-01", by=calendar(weekdays=[]), on_holiday=way)
    for asked in (table.fires, table.plan_times):
        with pytest.raises(ScheduleError, match='the calendar "office" has no business day'):
            next(asked(at("2027-06-01T00:00Z")))
    assert table.latest(at("2027-06-01T00:00Z")) is None


def test_a_calendar_that_runs_out_says_so_after_its_last_fire():
    table = timetable("daily", "2027-01-01", by=calendar(weekdays=[], workdays=["2027-01-02"]))
    found = table.fires(EVER, skipped=False)
    assert [next(found).at] == list(table.plan_times(EVER)) == [at("2027-01-02T00:00Z")]
    with pytest.raises(ScheduleError, match="no business day after 2027-01-02"):
        next(found)


def test_a_schedule_with_only_days_off_is_not_searched_for_ever():
    table = timetable("weekly", "1990-01-01", weekdays="sat", by=calendar())
    with pytest.raises(ScheduleError, match="none of the schedule's days is a business day"):
        list(table.fires(at("2027-01-01T00:00Z")))
    assert table.latest(NEVER) is None


def test_what_a_check_would_refuse_is_a_schedule_error():
    with pytest.raises(ScheduleError, match='no calendar "office"'):
        Timetable(schedule("daily", "2027-01-01", OFFICE), "UTC", None)
    with pytest.raises(ScheduleError, match='country "XX"'):
        next(timetable("daily", "2027-01-01", by=calendar(country="XX")).fires(EVER))


@pytest.mark.parametrize(
    ("frequency", "keys", "words"),
    [
        ("once", {}, "once on 2027-01-04 at 02:30 Europe/Berlin"),
        (
            "daily",
            {"every": 2, "repeat": {"every": "15m", "until": "18:00"}},
            "every 2 days at 02:30 Europe/Berlin, every 15 minutes until 18:00",
        ),
        (
            "weekly",
            {"weekdays": ["thu", "mon"], "repeat": {"every": "1h"}, "expires": "2027-12-31"},
            "every Monday and Thursday at 02:30 Europe/Berlin, every hour until midnight, "
            "ending on 2027-12-31",
        ),
        (
            "monthly",
            {"days": ["last", 22, 11], "by": OFFICE, "on_holiday": "previous"},
            "on the 11th, 22nd and last day of each month at 02:30 Europe/Berlin, moved to the "
            'previous business day where the calendar "office" has a day off',
        ),
        (
            "cron",
            {"cron": "0 6 * * 0", "by": OFFICE},
            'at 06:00 on Sunday (Europe/Berlin), only on business days of the calendar "office"',
        ),
    ],
)
def test_a_schedule_is_told_in_plain_words(frequency, keys, words):
    assert timetable(frequency, "2027-01-04T02:30", BERLIN, **keys).in_words() == words


@pytest.mark.parametrize(
    ("day", "cron", "words"),
    [
        ("last fri", "* * 5L", "last Friday"),
        ("2nd Monday", "* * mon#2", "second Monday"),
        ("fourth sun", "* * sun#4", "fourth Sunday"),
        ("last weekday", "LW * *", "last weekday"),
        ("last", "L * *", "last day"),
    ],
)
def test_a_named_day_of_the_month_fires_when_its_cron_does(day, cron, words):
    start = "2027-01-01T06:00"
    tables = timetable("monthly", start, days=[day]), timetable("cron", start, cron=f"0 6 {cron}")
    named, by_cron = (list(islice(table.plan_times(EVER), 60)) for table in tables)
    assert named == by_cron and len(named) == 60
    said = in_words(schedule("monthly", start, days=[day, 1]), "UTC")
    assert said == f"on the 1st and {words} of each month at 06:00 UTC"
