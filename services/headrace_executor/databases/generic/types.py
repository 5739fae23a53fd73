"""The types of the other databases, as far as their drivers tell them."""

from headrace_executor.output.result_columns import ResultColumn, ResultKind
from headrace_executor.rows.columns import Column, Kind, Type

KINDS = {
    ResultKind.ZONED_TIMESTAMP: Kind.INSTANT,
    ResultKind.ANY: Kind.OTHER,
}


def kind_of(kind: ResultKind) -> Kind:
    return KINDS.get(kind) or Kind[kind.name]


def result_kind(kind: Kind) -> ResultKind:
    """What a session is told, to bind a value of it."""
    if kind is Kind.INSTANT:
        return ResultKind.ZONED_TIMESTAMP
    return ResultKind.__members__.get(kind.name, ResultKind.OTHER)


def column_of(column: ResultColumn) -> Column:
    """Loose, since a driver's word for a type promises little."""
    kind = kind_of(column.kind)
    limits = (column.precision, column.scale) if kind is Kind.DECIMAL and column.precision else ()
    size, scale = limits or (None, None)
    if kind is Kind.INTEGER and column.type.lower().startswith(("uint64", "int128", "int256")):
        kind = Kind.DECIMAL
    return Column(column.name, Type(kind, size, scale, declared=column.type, loose=True))
