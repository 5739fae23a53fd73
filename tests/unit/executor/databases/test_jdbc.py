"""What is particular to databases that only a JDBC driver loads or reads."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from headrace.sqltext.dialects import HIVE_LIKE, UNKNOWN
from headrace_executor.databases.jdbc.types import type_of
from headrace_executor.databases.registry import ENGINES
from headrace_executor.databases.unknown.reader import UnknownReader
from headrace_executor.output.result_columns import ResultColumn, ResultKind

DAY = "2027-01-04 02:30"


@pytest.mark.parametrize(
    ("dialect", "declared", "kind", "kept", "changed"),
    [
        ("oracle", "VARCHAR2", ResultKind.TEXT, [" ", "\n"], [""]),
        ("oracle", "RAW", ResultKind.BYTES, ["\\x00"], ["\\x"]),
        ("sqlserver", "varchar", ResultKind.TEXT, ["", "a\n"], ["Łódź"]),
        ("sqlserver", "smalldatetime", ResultKind.TIMESTAMP, [f"{DAY}:00"], [f"{DAY}:01"]),
        ("sqlserver", "bit", ResultKind.OTHER, ["0", "1", "true"], ["7", "-1"]),
        (
            "sqlserver",
            "money",
            ResultKind.OTHER,
            ["-7", "1.2345", "1.500000"],
            ["1.23456", "1e-05"],
        ),
        (
            "sqlserver",
            "datetime",
            ResultKind.TIMESTAMP,
            [f"{DAY}:{seconds}" for seconds in ("01", "01.5", "01.25", "01.997", "01.003")],
            [f"{DAY}:01.001", f"{DAY}:01.999"],
        ),
    ],
)
def test_a_value_that_the_database_would_change_is_told_from_one_that_it_keeps(
    dialect, declared, kind, kept, changed
):
    column = type_of(ResultColumn("c", declared, kind))
    change = ENGINES[dialect].writer().change_in(column)
    assert [value for value in kept + changed if change.kept.fullmatch(value)] == kept
    assert ENGINES["unknown"].writer().change_in(column) is None


@pytest.mark.parametrize(
    ("dialect", "table", "labels", "names"),
    [
        (HIVE_LIKE, ["sales", "Orders"], ["orders.id", "orders.day"], ["id", "day"]),
        (HIVE_LIKE, None, ["source.id"], ["id"]),
        (HIVE_LIKE, ["t"], ["t.a", "b"], ["t.a", "b"]),
        (UNKNOWN, ["t"], ["t.a"], ["t.a"]),
    ],
)
def test_hives_columns_are_named_without_their_table(dialect, table, labels, names):
    rows = SimpleNamespace(
        columns=[ResultColumn(label, "int", ResultKind.INTEGER) for label in labels]
    )
    session = SimpleNamespace(dialect=dialect, query=lambda _: contextlib.nullcontext(rows))
    columns = asyncio.run(UnknownReader(session).columns("", table))
    assert [column.name for column in columns] == names
