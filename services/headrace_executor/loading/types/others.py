"""The types of the other databases, as far as their drivers and catalogs tell them."""

from headrace_executor.connectors.databases import columns as told
from headrace_executor.loading.columns import Column, Kind, Type
from headrace_executor.loading.types.declared import decimal_for, integer_for

KINDS = {told.Kind.ZONED_TIMESTAMP: Kind.INSTANT, told.Kind.ANY: Kind.OTHER}
CREATED = {
    Kind.BOOLEAN: "bit",
    Kind.FLOAT: "float",
    Kind.BYTES: "varbinary(max)",
    Kind.DATE: "date",
    Kind.TIME: "time(7)",
    Kind.TIMESTAMP: "datetime2(7)",
    Kind.INSTANT: "datetimeoffset(7)",
    Kind.UUID: "uniqueidentifier",
}
LONGEST_VARCHAR = 1000
KEY_LENGTH = 255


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


def declaration(source: Type, *, is_key: bool) -> str:
    """In SQL Server, the only one of them that can undo a CREATE TABLE."""
    if source.kind is Kind.INTEGER:
        return integer_for(source, {32: "int", 64: "bigint"}, "decimal(38,0)")
    if source.kind is Kind.DECIMAL:
        return "decimal" + decimal_for(source, 38, 38, 18)
    if source.kind in CREATED:
        return CREATED[source.kind]
    is_short = is_key or (source.size and source.size <= LONGEST_VARCHAR)
    return f"nvarchar({source.size or KEY_LENGTH if is_short else 'max'})"
