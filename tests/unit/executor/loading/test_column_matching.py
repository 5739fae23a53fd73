import pytest

from headrace_executor.errors import JobError
from headrace_executor.loading.column_matching import index_of
from headrace_executor.rows.columns import Column


def columns(*names):
    return [Column(name, None) for name in names]


@pytest.mark.parametrize("written", ["order_date(utc)", " Order  Date(UTC)", "ORDER_DATE（UTC）"])
def test_a_name_matches_however_people_type_it(written):
    assert index_of(written, columns("id", "order_date(utc)"), "the table") == 1


def test_an_exact_name_wins_and_a_doubtful_one_is_refused():
    alike = columns("a b", "a_b")
    assert index_of("a_b", alike, "the table") == 1
    with pytest.raises(JobError, match='could be "a b" or "a_b"'):
        index_of("A B", alike, "the table")
