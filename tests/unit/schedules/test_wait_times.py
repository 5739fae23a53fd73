from datetime import timedelta

import pytest

from headrace.schedules.wait_times import shifted, wait_until
from tests.unit.schedules.timetables import at

BERLIN = "Europe/Berlin"


@pytest.mark.parametrize(
    ("text", "plan_time", "expected"),
    [
        ("06:00", "2027-01-04T02:30+01:00", "2027-01-04T06:00+01:00"),
        (" 2:30\n", "2027-01-04T02:30+01:00", "2027-01-04T02:30+01:00"),
        ("02:29:59", "2027-01-04T02:30+01:00", "2027-01-05T02:29:59+01:00"),
        ("00:45", "2027-01-03T23:30Z", "2027-01-04T00:45+01:00"),
        ("02:30", "2027-03-28T01:00+01:00", "2027-03-28T03:30+02:00"),
        ("02:30", "2027-10-31T01:00+02:00", "2027-10-31T02:30+02:00"),
        ("02:30", "2027-10-31T02:10+01:00", "2027-10-31T02:30+01:00"),
        ("2027-07-01 06:00", "2027-01-04T00:00Z", "2027-07-01T06:00+02:00"),
        ("2027-07-01", "2027-01-04T00:00Z", "2027-07-01T00:00+02:00"),
        ("2027-07-01T06:00:00.250", "2027-01-04T00:00Z", "2027-07-01T06:00:00.250+02:00"),
        ("2020-07-01T06:00:00z", "2027-01-04T00:00Z", "2020-07-01T06:00Z"),
        ("2027-07-01 06:00:00-05:00", "2027-01-04T00:00Z", "2027-07-01T11:00Z"),
    ],
)
def test_until_is_a_time_on_the_plan_date_or_a_date_and_time(text, plan_time, expected):
    moment = wait_until(text, at(plan_time), BERLIN)
    assert moment == at(expected) and moment.utcoffset() == timedelta(0)


@pytest.mark.parametrize(
    "text", ["", "5m", "25:00", "20270104", "04.01.2027 06:00", "2027-02-30", "0001-01-01T00:00+05"]
)
def test_any_other_text_is_refused_with_the_forms_that_work(text):
    with pytest.raises(ValueError, match="must be a time of day such as 06:00"):
        wait_until(text, at("2027-01-04T00:00Z"), BERLIN)


def test_an_offsets_days_keep_the_wall_clock_and_its_hours_are_elapsed():
    morning = at("2027-03-28T09:00+02:00")
    assert shifted(morning, timedelta(days=-1), BERLIN) == at("2027-03-27T09:00+01:00")
    assert shifted(morning, timedelta(hours=-8), BERLIN) == at("2027-03-28T00:00+01:00")
    assert shifted(morning, timedelta(days=-1, hours=-1), BERLIN) == at("2027-03-27T08:00+01:00")
