from datetime import date

import pytest

from headrace.definitions.kinds.calendar import Calendar
from headrace.schedules.business_days import day_off

FRIDAY, SUNDAY = date(2024, 2, 2), date(2024, 2, 4)


@pytest.mark.parametrize(
    ("keys", "worked"),
    [
        ({}, [FRIDAY]),
        ({"country": "DE"}, [FRIDAY]),
        ({"country": "IL"}, [FRIDAY]),  # as 0.1.0 stored one that said Monday to Friday
        ({"country": "IL", "country_week": True}, [SUNDAY]),
        ({"country": "CN", "country_week": True}, [FRIDAY, SUNDAY]),  # for the Spring Festival
        ({"country": "CN", "weekdays": "mon-fri"}, [FRIDAY]),
        ({"country": "CN", "country_week": True, "holidays": "2024-02-04"}, [FRIDAY]),
    ],
)
def test_the_working_week_is_the_countrys_only_if_that_is_asked(keys, worked):
    calendar = Calendar(kind="Calendar", name="c", **keys)
    assert [day for day in (FRIDAY, SUNDAY) if not day_off(calendar, day)] == worked
