import pytest

from headrace.runs.watermarks import is_ahead


@pytest.mark.parametrize(
    ("new", "old"),
    [
        (10, 9),
        ("10.5", "9.75"),
        ("9007199254740993", 9007199254740992),
        ("2027-01-04T02:00:00+00:00", "2027-01-04T02:30:00+01:00"),
        ("2027-01-05", "2027-01-04"),
    ],
)
def test_numbers_and_times_are_compared_as_such(new, old):
    assert (is_ahead(new, old), is_ahead(old, new), is_ahead(new, new)) == (True, False, False)


@pytest.mark.parametrize(
    ("one", "other"), [("b", "a"), (1, None), ("NaN", 1), ("2027-01-05T00:00Z", "2027-01-04")]
)
def test_what_cannot_be_compared_is_never_ahead(one, other):
    assert (is_ahead(one, other), is_ahead(other, one)) == (False, False)
