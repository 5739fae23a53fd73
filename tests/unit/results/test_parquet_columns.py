from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from headrace.results import parquet_columns
from headrace_executor.databases.duckdb.reader import text_of
from headrace_executor.databases.duckdb.types import type_of


def test_each_column_is_read_as_it_was_written_or_says_why_not(tmp_path):
    columns = {
        "nested": pa.array([{"a": [1]}], pa.struct({"a": pa.list_(pa.duration("s"))})),
        "a": pa.array([1], pa.timestamp("ns", "Asia/Tokyo")),
        "A": pa.array([None]),
        "__index_level_0__": pa.array([7]),
        **{unit: pa.array([3000], pa.duration(unit)) for unit in ("s", "ms", "us", "ns")},
        "finer": pa.array([1], pa.duration("ns")),
        "wide": pa.array([[Decimal("1" * 39)]]),
    }
    pq.write_table(pa.table(columns), tmp_path / "f")
    link, file = duckdb.connect(config={"threads": 1}), f"'{tmp_path / 'f'}'"
    schema, arrow = (link.sql(sql).fetchall() for sql in parquet_columns.questions(file))
    rows, found = parquet_columns.rows_of(file, schema), {}
    for name, sql, inexact, only_if, *_ in parquet_columns.columns_of(schema, arrow):
        asked = f"SELECT typeof({sql}), {only_if or 'true'} FROM {rows}"
        [(declared, is_met)] = link.sql(asked).fetchall()
        text = text_of(sql, type_of(declared), as_is=False)
        [found[name]] = (
            [inexact]
            if inexact and is_met
            else link.sql(f"FROM {rows} SELECT {text}").fetchall()[0]
        )
    assert found == {
        "nested": "has durations within a list, a map or a struct",
        "a": "1970-01-01 00:00:00.000000001+00",
        "A": None,
        "s": "00:50:00",
        "ms": "00:00:03",
        "us": "00:00:00.003",
        "ns": "00:00:00.000003",
        "finer": "has durations that are finer than a microsecond",
        "wide": "has decimals of more than 38 digits",
    }
