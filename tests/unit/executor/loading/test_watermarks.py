import pytest

from headrace_executor.errors import JobError
from headrace_executor.loading.from_database.watermarks import value_for
from headrace_executor.rows.columns import Column, Kind, Type


def test_a_start_of_the_wrong_kind_is_named():
    numbers = Column("id", Type(Kind.INTEGER))
    with pytest.raises(JobError, match='initial is "0 or true", but the column "id" holds'):
        value_for(numbers, "0 or true", "initial")
