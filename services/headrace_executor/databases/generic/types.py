"""The types of the other databases, as far as their drivers tell them."""

from headrace_executor.output import result_columns as told
from headrace_executor.rows.columns import Column, Kind, Type

KINDS = {told.Kind.ZONED_TIMESTAMP: Kind.INSTANT, told.Kind.ANY: Kind.OTHER}


def kind_of(kind: told.Kind) -> Kind:
    return KINDS.get(kind) or Kind[kind.name]


def told_kind(kind: Kind) -> told.Kind:
    """What a session is told, to bind a value of it."""
    if kind is Kind.INSTANT:
        return told.Kind.ZONED_TIMESTAMP
    return told.Kind.__members__.get(kind.name, told.Kind.OTHER)


def column_of(column: told.Column) -> Column:
    """Loose, since a driver's word for a type promises little."""
    kind = kind_of(column.kind)
    limits = (column.precision, column.scale) if kind is Kind.DECIMAL and column.precision else ()
    size, scale = limits or (None, None)
    if kind is Kind.INTEGER and column.type.lower().startswith(("uint64", "int128", "int256")):
        kind = Kind.DECIMAL
    return Column(column.name, Type(kind, size, scale, declared=column.type, loose=True))
