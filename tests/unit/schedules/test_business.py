from datetime import date

import pytest

from headrace.definitions.calendar import Calendar
from headrace.schedules.business import day_off

FRIDAY, SUNDAY = date(2024, 2, 2), date(2024, 2, 4)


@pytest.mark.parametrize(
    ("keys", "worked"),
    [
        ({}, [FRIDAY]),
        ({"country": "DE"}, [FRIDAY]),
        ({"country": "IL"}, [SUNDAY]),
        ({"country": "CN"}, [FRIDAY, SUNDAY]),  # in exchange for a day of the Spring Festival
        ({"country": "CN", "weekdays": "mon-fri"}, [FRIDAY]),
        ({"country": "CN", "holidays": "2024-02-04"}, [FRIDAY]),
    ],
)
def test_the_working_week_is_the_countrys_unless_it_is_given(keys, worked):
    calendar = Calendar(kind="Calendar", name="c", **keys)
    assert [day for day in (FRIDAY, SUNDAY) if not day_off(calendar, day)] == worked
