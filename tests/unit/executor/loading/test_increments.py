from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from headrace_executor.rows.increments.column import IncrementError
from headrace_executor.rows.increments.late_rows import by_transactions, recent_mark
from headrace_executor.rows.increments.orderings import (
    DigitOrdering,
    NumberOrdering,
    TextOrdering,
    TimeOrdering,
)

NOON = datetime.fromisoformat("2027-03-01 12:00")


def order(kind, lookback=None, seconds=0, holds="naive"):
    column, prior = (
        SimpleNamespace(name="c", holds=holds),
        {"lookback": lookback, "seconds": seconds},
    )
    return kind(column, prior, [NOON]) if kind is TimeOrdering else kind(column, prior)


@pytest.mark.parametrize(
    ("kind", "mark", "lookback", "seconds", "expected"),
    [
        (NumberOrdering, "9" * 35, "100", 100, "9" * 32 + "899"),
        (NumberOrdering, "5", None, 0, "5"),
        (DigitOrdering, "0100", "5", 5, "0095"),
        (DigitOrdering, "100 ", "500", 500, "0"),
        (TextOrdering, "INV-9", "0", 0, "INV-9"),
        (TimeOrdering, "2027-03-01", "1h", 3600, "2027-02-28"),
        (TimeOrdering, "2027-03-01 00:00:00.25+00", "90", 90, "2027-02-28 23:58:30.25+00"),
        (TimeOrdering, "2027-03-01T00:10Z", "1h", 3600, "2027-02-28T23:10Z"),
        (TimeOrdering, "2027-03-01 00:10:00", None, 0, "2027-03-01 00:00:00"),
    ],
)
def test_lookback_keeps_the_form_of_the_watermark(kind, mark, lookback, seconds, expected):
    assert order(kind, lookback, seconds).looked_back(mark, None)[0] == expected


@pytest.mark.parametrize(
    ("kind", "told"), [(NumberOrdering, "must be a number"), (TextOrdering, "Remove it")]
)
def test_a_lookback_of_the_wrong_kind_is_named(kind, told):
    with pytest.raises(IncrementError, match=told):
        order(kind, "1h", 3600).looked_back("5", None)


def test_the_default_lookback_stops_where_the_job_was_told_to_start():
    assert (
        order(TimeOrdering).looked_back("2027-03-01 10:05", "2027-03-01 10:00")[0]
        == "2027-03-01 10:00"
    )


@pytest.mark.parametrize(
    ("holds", "lookback", "expected"),
    [("zoned", None, "11:00"), ("naive", "1m", "11:00"), ("naive", None, "00:00")],
)
def test_a_time_without_a_zone_may_be_in_the_one_furthest_west(holds, lookback, expected):
    times = order(TimeOrdering, lookback, holds=holds)
    assert times.trusted("2027-03-01 11:00:00", {"clock": str(NOON)})[0][11:16] == expected


def test_a_transaction_keeps_its_mark_until_it_has_ended_even_if_it_is_prepared():
    notes, setbacks = {}, []
    for base, now_open in [("1", ["a"]), ("5", ["a", "b"]), ("7", ["prepared 9", "b"]), ("8", [])]:
        old, notes = notes, {}
        found = by_transactions(order(NumberOrdering), dict.fromkeys(now_open), base, old, notes)
        setbacks.append([mark for mark, _ in found])
    assert (setbacks, notes) == ([[], [], ["1"], ["1", "5"]], {})


def floors_for(tops):
    """Of runs at these minutes, which find these greatest values."""
    notes, floors, numbers = {}, [], order(NumberOrdering)
    for minute, top in tops.items():
        old, notes, numbers.clock = notes, {"first": None}, NOON + timedelta(minutes=minute)
        floors.append(recent_mark(numbers, str(top), old, notes))
    return floors, len(notes["recent"])


def test_the_tally_reaches_back_to_a_watermark_that_is_ten_minutes_old():
    assert floors_for({n: n for n in (0, 6, 12, 18, 60)}) == ([None, None, "0", "6", "18"], 2)


def test_the_tally_stays_below_a_greatest_value_that_does_not_move():
    tops = {0: 20261230} | dict.fromkeys((20, 40, 60), 99991231)
    assert floors_for(tops) == ([None, *["20261230"] * 3], 2)


def test_only_text_that_is_no_number_is_tallied_in_full():
    orders = order(TextOrdering), order(DigitOrdering), order(TextOrdering, "0")
    assert [each.tallies_all for each in orders] == [True, False, False]
