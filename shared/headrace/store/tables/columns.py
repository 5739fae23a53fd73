"""What the tables are built from."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    DateTime,
    ForeignKey,
    Identity,
    MetaData,
    func,
    literal_column,
)

metadata = MetaData()
Time = DateTime(timezone=True)
NOW = func.clock_timestamp(type_=Time)


def among(column: ColumnElement[Any], *values: str) -> ColumnElement[bool]:
    """A test against constants, written into the SQL so that a partial index can serve it."""
    return column.in_([literal_column(f"'{value}'") for value in values])


def required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=default)


def serial() -> Column[int]:
    return Column("id", BigInteger, Identity(), primary_key=True)


def part_of(owner: str, *, key: bool = False) -> Column[Any]:
    reference = ForeignKey(f"{owner}s.id", ondelete="CASCADE")
    return Column(f"{owner}_id", reference, nullable=False, primary_key=key)
