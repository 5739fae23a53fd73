"""The type that a column has in each format of file."""

from dataclasses import replace

from headrace.definitions.ends.file_target import Format
from headrace.results.parquet_columns import WIDEST_DECIMAL
from headrace.sqltext.dialects import DUCKDB, POSTGRES
from headrace_executor.databases.duckdb.types import declaration, type_of
from headrace_executor.databases.generic.declared_types import portable
from headrace_executor.rows.columns import DATED, NUMBERS, Kind, Type

AS_TEXT = (Kind.TEXT, Kind.BITS, Kind.INTERVAL, Kind.OTHER)
"""Parquet's own interval has no sign, and nothing finer than milliseconds."""
IN_NANOSECONDS = {
    Kind.TIME: "time_ns",
    Kind.TIMESTAMP: "timestamp_ns",
    Kind.INSTANT: "timestamptz_ns",
}
UNSIZED = Type(Kind.DECIMAL, finite=True, declared="Parquet decimal")
"""Its digits are known only once all the rows are."""


def type_in(format_: Format, source: Type) -> Type:
    if format_ == "parquet":
        has_no_limits = source.kind is Kind.DECIMAL and not source.size and source.scale is None
        return UNSIZED if has_no_limits else parquet_type(source)
    found = written_type(source)
    is_json_number = format_ == "jsonl" and found.kind in (Kind.DECIMAL, Kind.FLOAT)
    return replace(found, finite=True, declared="JSON number") if is_json_number else found


def written_type(source: Type) -> Type:
    """Of a value that is written out as text, and so has no limits."""
    if source.kind is Kind.INTEGER:
        return Type(Kind.INTEGER, max(source.size or 128, 128), unsigned=is_huge(source))
    if source.kind in NUMBERS:
        return Type(source.kind)
    kind = {Kind.ARRAY: Kind.JSON, Kind.OTHER: Kind.TEXT}.get(source.kind, source.kind)
    return Type(kind, dialect=POSTGRES.name)


def is_huge(integer: Type) -> bool:
    return integer.unsigned and (integer.size or 0) >= 128


def parquet_type(source: Type) -> Type:
    """As DuckDB declares it. Other readers would take an infinite date for a far one."""
    if source.kind is Kind.ARRAY:
        element = parquet_type(source.element or Type(Kind.TEXT))
        return replace(type_of(f"{element.declared}[]"), element=element)
    found = type_of(declared_in_parquet(portable(source, DUCKDB)))
    return replace(found, finite=True) if found.kind in DATED else found


def declared_in_parquet(source: Type) -> str:
    kind, size, scale = source.kind, source.size or 0, source.scale
    if kind in AS_TEXT:
        return "varchar"
    if kind in IN_NANOSECONDS and (scale or 0) > 6:
        return IN_NANOSECONDS[kind]
    # DuckDB would write an integer of 128 bits as a float.
    if (kind is Kind.INTEGER and size > 64) or (kind is Kind.DECIMAL and not size and scale == 0):
        return f"decimal({WIDEST_DECIMAL},0)"
    if kind is Kind.DECIMAL and max(size, scale or 0, size - (scale or 0)) > WIDEST_DECIMAL:
        return "varchar"
    if kind is Kind.INSTANT:
        return "timestamp with time zone"
    return declaration(replace(source, declared="", dialect=""))
