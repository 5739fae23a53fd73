"""Cron expressions from other tools: the same days and times, or a refusal."""

import re
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace.schedules.cron import Cron
from headrace.schedules.errors import ScheduleError

UTC = ZoneInfo("UTC")
NAMES = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
DATES = [date(2027, 1, 1) + timedelta(n) for n in range(70)]


def refusal(expression):
    with pytest.raises(ScheduleError) as raised:
        Cron(expression)
    return str(raised.value)


def advised(expression):
    return re.search(r'write "([^"]+)"', refusal(expression))[1]


def days_of(expression):
    return list(filter(Cron(expression).is_on, DATES))


@pytest.mark.parametrize(
    ("expression", "line"),
    [
        ("0 0 12 * * ?", "0 12 * * *"),
        ("0 0 12 ? * 2-6", "0 12 * * mon-fri"),
        ("0 0/5 14,18 1/1 * ? *", "0/5 14,18 1/1 * *"),
        ("0 15 10 LW * ?", "15 10 LW * *"),
        ("0 15 10 ? * 6L", "15 10 * * 5L"),
        ("0 15 10 ? * L", "15 10 * * sat"),
        ("0 18 ? * 2 *", "0 18 * * mon"),
        ("0 12 1 * ? *", "0 12 1 * *"),
        ("0 30 6 * * 1-5", "30 6 * * 1-5"),
        ("0 12 ? * 2", "0 12 * * mon"),
    ],
)
def test_another_tools_expression_is_answered_with_the_line_to_write(expression, line):
    assert advised(expression) == line


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("30 0 12 * * ?", '"repeat"'),
        ("0 0 12 * * ? 2027", '"expires"'),
        ("0 0 12 15W * ?", '"on_holiday"'),
        ("0 0 12 L-2 * ?", "no W or L-N"),
        ("0 0 12 ? * 0", "Quartz has no day of the week"),
        ("0 0 12 13 * FRI", "either day field"),
        ("0 0 22-2/2 * * ?", 'cannot be "22-2/2"'),
    ],
)
def test_one_that_five_fields_cannot_say_gets_no_line(expression, advice):
    assert advice in refusal(expression)
    assert 'write "' not in refusal(expression)


@pytest.mark.parametrize(
    ("expression", "same"),
    [
        ("* * Mon-Sun", "* * *"),
        ("* * 5-0", "* * 5,6,7"),
        ("* * fri-mon,wed", "* * 0,1,3,5,6"),
        ("* * sat-wed/2", "* * 6,1,3"),
        ("* * sun-sun", "* * 0"),
        ("* DEC-jan *", "* 1,12 *"),
        ("15 * ?", "15 * *"),
        ("? * MON#2", "* * 1#2"),
    ],
)
def test_wrapping_ranges_and_question_marks_are_read(expression, same):
    assert days_of(f"0 0 {expression}") == days_of(f"0 0 {same}")


@st.composite
def quartz_weekdays(draw):
    """A term, and which dates it names, where Sunday is 1."""

    def number(day):
        return day.isoweekday() % 7 + 1

    first, last, step = (draw(st.integers(1, 7)) for _ in range(3))
    nth = draw(st.integers(1, 4))
    a, b = (NAMES[n - 1] if draw(st.booleans()) else n for n in (first, last))

    def within(start, end, step):
        def holds(day):
            gone = (number(day) - start) % 7
            return gone <= (end - start) % 7 and gone % step == 0

        return holds

    terms = {
        f"{a}": within(first, first, 1),
        f"{a}-{b}": within(first, last, 1),
        f"{a}-{b}/{step}": within(first, last, step),
        f"{a}/{step}": within(first, 7, step),
        f"*/{step}": within(1, 7, step),
        f"{a}#{nth}": lambda day: number(day) == first and (day.day + 6) // 7 == nth,
        f"{a}L": lambda day: number(day) == first and (day + timedelta(7)).month != day.month,
    }
    return draw(st.sampled_from(list(terms.items())))


@given(st.lists(quartz_weekdays(), min_size=1, max_size=3))
def test_the_line_to_write_has_the_days_that_quartz_has(terms):
    field = ",".join(text for text, _ in terms)
    expected = [day for day in DATES if any(holds(day) for _, holds in terms)]
    for expression in (f"0 5 4 ? * {field}", f"0 5 4 ? * {field} *", f"5 4 ? * {field} *"):
        assert advised(expression).startswith("5 4 * * ")
        assert days_of(advised(expression)) == expected
    try:
        assert days_of(f"5 4 ? * {field}") == expected
    except ScheduleError as error:
        assert "cron expression" in str(error)


@given(st.lists(st.text("0127*?/-,#LWsunMO", min_size=1, max_size=4), min_size=4, max_size=8))
def test_any_fields_are_read_or_refused(fields):
    try:
        words = Cron(" ".join(fields)).in_words()
    except ScheduleError as error:
        words = str(error)
    assert words


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("0 22-1,5 * * *", "0 22,23,0,1,5 * * *"),
        ("0 0 * * 5-1", "0 0 * * fri,sat,sun,mon"),
        ("0 0 * * 7-2", "0 0 * * sun,mon,tue"),
        ("0 0 1 11-2 *", "0 0 1 nov,dec,jan,feb *"),
    ],
)
def test_a_range_of_numbers_may_wrap(written, meant):
    assert days_of(written) == days_of(meant)
    assert Cron(written).instants(DATES[0], UTC) == Cron(meant).instants(DATES[0], UTC)
