"""A downloaded frame has the columns and the values that its job returned."""

from datetime import timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from headrace.client.errors import HeadraceError
from headrace.client.table import Frame
from headrace_executor.scripts.launcher.frame_writer import write

BIG = 2**62 + 1


@pytest.fixture
def downloaded(tmp_path):
    with (tmp_path / "it's.parquet").open("wb") as file:

        def frame_of(returned, columns):
            write(returned, file.name, [])
            return Frame(columns, len(returned), file)

        yield frame_of


def test_the_row_numbers_that_a_filter_leaves_are_no_column(downloaded):
    frame = downloaded(pd.DataFrame({"n": [1, 2, 3, 4]}).query("n != 2"), ["n"])
    rows = [{"n": 1}, {"n": 3}, {"n": 4}]
    assert list(frame) == frame.to_polars().to_dicts() == frame.to_arrow().to_pylist() == rows
    assert frame.to_pandas().to_dict("records") == rows


def test_durations_and_large_integers_keep_their_values(downloaded):
    table = pa.table({"took": [timedelta(1)] * 2, "id": [BIG, None], "ids": [[BIG, None]] * 2})
    frame = downloaded(table, table.column_names)
    assert list(frame) == frame.to_pandas().to_dict("records") == table.to_pylist()


def test_rows_that_would_be_rounded_are_refused(downloaded):
    with pytest.raises(HeadraceError, match="more than 38 digits"):
        list(downloaded(pa.table({"wide": [Decimal("1" * 40)]}), ["wide"]))
