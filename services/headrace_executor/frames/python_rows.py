"""A query's rows as Python's own values, so that a job needs no library to read them.

They have the types that the table's Parquet file gives its columns.
"""

import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from headrace_executor.frames.query_table import QueryTable
from headrace_executor.parquet.writing import type_for
from headrace_executor.rows.columns import Kind, Type
from headrace_executor.rows.values.arrays import items_in

PROTOCOL = 4  # which every Python that a job may have can read


def in_utc(text: str) -> datetime:
    instant = datetime.fromisoformat(text)
    with suppress(OverflowError):
        return instant.astimezone(UTC)
    return instant


READERS: dict[Kind, Callable[[str], object]] = {
    Kind.BOOLEAN: lambda text: text[0] in "tT",
    Kind.INTEGER: int,
    Kind.FLOAT: float,
    Kind.DECIMAL: Decimal,
    Kind.DATE: date.fromisoformat,
    Kind.TIME: time.fromisoformat,
    Kind.TIMESTAMP: datetime.fromisoformat,
    Kind.INSTANT: in_utc,
}


def pickled_rows(table: QueryTable) -> bytes:
    """A list of dicts. Only the job unpickles, and only what the executor wrote."""
    rows = list(table.texts(range(len(table.columns))))
    names = [column.name for column in table.columns]
    columns = [
        values_of(column.type, [row[index] for row in rows])
        for index, column in enumerate(table.columns)
    ]
    maps = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    return pickle.dumps(maps, PROTOCOL)


def values_of(kind: Type, cells: Sequence[str | None]) -> Sequence[object]:
    if kind.kind is Kind.BYTES:
        return [cell and bytes.fromhex(cell[2:]) for cell in cells]
    if kind.element is None:
        read = reader_for(kind, [cell for cell in cells if cell])
        return [None if cell is None else read(cell) for cell in cells]
    arrays: list[Any] = [cell and items_in(cell, kind) for cell in cells]
    items = [item for each in arrays for item in each or () if item is not None]
    if any(isinstance(item, list) for item in items):
        return cells
    read = reader_for(kind.element, list(map(str, items)))
    return [
        each and [None if item is None else read(str(item)) for item in each] for each in arrays
    ]


def reader_for(kind: Type, cells: list[str]) -> Callable[[str], object]:
    # A datetime would lose the nanoseconds.
    return str if type_for(kind, cells) in ("varchar", "timestamp_ns") else READERS[kind.kind]
