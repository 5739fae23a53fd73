"""How DuckDB must be asked for the columns of a Parquet file, so that no name or value changes."""

import base64
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

ROW_NUMBERS = "__index_level_0__"  # pandas writes them once rows have been filtered
NO_COLUMNS = "at least one non-root column"  # in DuckDB's error
UNTYPED = '"NULL"'  # a column of nothing but nulls
WIDEST_DECIMAL = 38
ARROW_DURATION = 18
ARROW = "ARROW:schema"
SPARK_VERSION = "org.apache.spark.version"
SPARK_LEGACY = ("org.apache.spark.legacyDateTime", "org.apache.spark.legacyINT96")
JULIAN = "has days before 1582-10-15 in the Julian calendar, as Spark 2 wrote them"
PER_SECOND = (1, 10**3, 10**6, 10**9)  # by Arrow's unit of time
# Prefetching holds a whole group of rows, which may be all of them.
SET_UP = "SET TimeZone = 'UTC'; SET threads = 1; SET disable_parquet_prefetching = true"

Rows = Sequence[Sequence[str | None]]


class ParquetColumn(NamedTuple):
    name: str
    sql: str
    """Its value in what `rows_of` gives."""
    inexact: str | None = None
    """Why DuckDB cannot give its values as they are."""
    only_if: str | None = None
    """A condition on a row. If none meets it, the column is exact after all."""
    stored_as: tuple[str, ...] = ()
    """The physical types of it and of its parts."""
    is_null: bool = False
    """It has no type, and nothing but nulls."""


def questions(file: str) -> tuple[str, str]:
    """The queries whose answers `columns_of` takes. `file` is the path, as SQL."""
    return (
        f"SELECT name, num_children::VARCHAR, type, precision::VARCHAR, duckdb_type "
        f"FROM parquet_schema({file})",
        f"SELECT decode(key), decode(value) FROM parquet_kv_metadata({file}) "
        f"WHERE key::VARCHAR IN {(ARROW, SPARK_VERSION, *SPARK_LEGACY)}",
    )


def rows_of(file: str, schema: Rows, int96_as: str = "timestamp") -> str:
    """What follows FROM. Columns go by position, since DuckDB's names ignore case."""
    names = ", ".join(f"c{index}" for index in range(int(schema[0][1] or 0)))
    options = f"hive_partitioning = false, int96_as = '{int96_as}'"
    return f"read_parquet({file}, {options}) AS parquet({names})"


def columns_of(schema: Rows, metadata: Rows) -> list[ParquetColumn]:
    columns, fields = [], iter(schema[1:])
    notes = {key: value or "" for key, value in metadata}
    durations = duration_units(notes[ARROW]) if ARROW in notes else {}
    is_julian = notes.keys() & SPARK_LEGACY or notes.get(SPARK_VERSION, "").startswith("2.")
    for index, field in enumerate(fields):
        name, parts = field[0] or "", list(with_parts(field, fields))
        if name == ROW_NUMBERS and re.fullmatch("INT(32|64)", field[2] or ""):
            continue
        is_null, stored_as = field[4] == UNTYPED, tuple(part[2] or "" for part in parts)
        sql = f"c{index}::VARCHAR" if is_null else f"c{index}"
        column = ParquetColumn(name, sql, stored_as=stored_as, is_null=is_null)
        if is_julian and field[4] in ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"):
            column = column._replace(inexact=JULIAN, only_if=f"c{index} < '1582-10-15'")
        if any(int(part[3] or 0) > WIDEST_DECIMAL for part in parts):
            column = column._replace(inexact=f"has decimals of more than {WIDEST_DECIMAL} digits")
        if has_alike_keys(iter(parts)):
            column = column._replace(inexact="has keys that differ only in letter case")
        columns.append(as_intervals(column, durations[index]) if index in durations else column)
    return columns


def as_intervals(column: ParquetColumn, per_second: int | None) -> ParquetColumn:
    name, count = column.name, column.sql
    if per_second is None:
        return column._replace(inexact="has durations within a list, a map or a struct")
    if per_second <= 10**6:
        return ParquetColumn(name, f"to_microseconds({count} * {10**6 // per_second})")
    why = "has durations that are finer than a microsecond"
    return ParquetColumn(name, f"to_microseconds({count} // 1000)", why, f"{count} % 1000 <> 0")


def with_parts(
    field: Sequence[str | None], following: Iterator[Sequence[str | None]]
) -> Iterator[Sequence[str | None]]:
    """A schema lists the parts of a list or a struct right after it."""
    yield field
    for _ in range(int(field[1] or 0)):
        yield from with_parts(next(following), following)


def has_alike_keys(parts: Iterator[Sequence[str | None]]) -> bool:
    """DuckDB would rename one of them."""
    members = [list(with_parts(next(parts), parts)) for _ in range(int(next(parts)[1] or 0))]
    names = {(member[0][0] or "").lower() for member in members}
    return len(names) < len(members) or any(has_alike_keys(iter(each)) for each in members)


def duration_units(encoded: str) -> dict[int, int | None]:
    """By each such column's position: how many units make a second, or None if they are nested.

    To Parquet they are plain integers. Only Arrow's own schema, a FlatBuffer, says what they count.
    """

    def number(form: str, at: int) -> int:
        return int(struct.unpack_from(f"<{form}", data, at)[0])

    def pointed_to(at: int) -> int:
        return at + number("I", at)

    def slot(table: int, index: int) -> int:
        """Where a table has that field, or 0 if it has the default."""
        slots, place = table - number("i", table), 4 + 2 * index
        offset = number("H", slots + place) if place < number("H", slots) else 0
        return offset and table + offset

    def tables(table: int, index: int) -> list[int]:
        start = slot(table, index) and pointed_to(slot(table, index))
        return [pointed_to(start + 4 + 4 * at) for at in range(start and number("I", start))]

    def is_duration(field: int) -> bool:
        return number("B", slot(field, 2)) == ARROW_DURATION

    def holds_one(field: int) -> bool:
        return is_duration(field) or any(map(holds_one, tables(field, 5)))

    units: dict[int, int | None] = {}
    with suppress(ValueError, IndexError, RecursionError, struct.error):
        data = base64.b64decode(encoded)[8:]
        schema = pointed_to(slot(pointed_to(0), 2))
        for index, field in enumerate(tables(schema, 1)):
            if is_duration(field):
                unit = slot(pointed_to(slot(field, 3)), 0)
                units[index] = PER_SECOND[number("H", unit) if unit else 1]
            elif holds_one(field):
                units[index] = None
    return units
