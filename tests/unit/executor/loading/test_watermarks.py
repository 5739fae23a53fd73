import pytest

from headrace_executor.errors import JobError
from headrace_executor.loading.columns import Column, Kind, Type
from headrace_executor.loading.watermarks import looked_back, value_for


@pytest.mark.parametrize(
    ("kind", "mark", "lookback", "expected"),
    [
        (Kind.INTEGER, "9" * 35, "100", "9" * 32 + "899"),
        (Kind.DATE, "2027-03-01", "1h", "2027-02-28"),
        (Kind.INSTANT, "2027-03-01 00:00:00.25+00", "90", "2027-02-28 23:58:30.25+00"),
        (Kind.TEXT, "2027-03-01T00:10Z", "1h", "2027-02-28T23:10Z"),
    ],
)
def test_lookback_keeps_the_form_of_the_watermark(kind, mark, lookback, expected):
    assert looked_back(Column("c", Type(kind)), mark, lookback) == expected


def test_a_lookback_or_a_start_of_the_wrong_kind_is_named():
    numbers = Column("id", Type(Kind.INTEGER))
    with pytest.raises(JobError, match="must be a number"):
        looked_back(numbers, "5", "1h")
    with pytest.raises(JobError, match='initial is "0 or true", but the column "id" holds'):
        value_for(numbers, "0 or true", "initial")
