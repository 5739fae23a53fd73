"""The types of Postgres."""

from dataclasses import replace

from headrace.sqltext.dialects import POSTGRES
from headrace_executor.databases.generic.declared_types import (
    integer_for,
    is_native,
    limited,
    name_of,
    portable,
)
from headrace_executor.databases.generic.session import Session
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.values.arrays import leaf_of

KNOWN = {
    "boolean": Type(Kind.BOOLEAN),
    "smallint": Type(Kind.INTEGER, 16),
    "integer": Type(Kind.INTEGER, 32),
    "bigint": Type(Kind.INTEGER, 64),
    "oid": Type(Kind.INTEGER, 32, unsigned=True),
    "numeric": Type(Kind.DECIMAL),
    "money": Type(Kind.DECIMAL, 19, 2, finite=True),
    "real": Type(Kind.FLOAT, 32),
    "double precision": Type(Kind.FLOAT, 64),
    "text": Type(Kind.TEXT),
    "bpchar": Type(Kind.TEXT),
    "character varying": Type(Kind.TEXT),
    "character": Type(Kind.TEXT, padded=True),
    "name": Type(Kind.TEXT, 63),
    '"char"': Type(Kind.TEXT, 1),
    "bytea": Type(Kind.BYTES),
    "bit": Type(Kind.BITS, padded=True),
    '"bit"': Type(Kind.BITS),
    "bit varying": Type(Kind.BITS),
    "date": Type(Kind.DATE),
    "time without time zone": Type(Kind.TIME, scale=6),
    "timestamp without time zone": Type(Kind.TIMESTAMP, scale=6),
    "timestamp with time zone": Type(Kind.INSTANT, scale=6),
    "interval": Type(Kind.INTERVAL, scale=6),
    "uuid": Type(Kind.UUID),
    "json": Type(Kind.JSON),
    "jsonb": Type(Kind.JSON, unique_keys=True),
}
CREATED = {
    Kind.BOOLEAN: "boolean",
    Kind.BYTES: "bytea",
    Kind.BITS: "bit varying",
    Kind.DATE: "date",
    Kind.TIME: "time without time zone",
    Kind.TIMESTAMP: "timestamp without time zone",
    Kind.INSTANT: "timestamp with time zone",
    Kind.INTERVAL: "interval",
    Kind.UUID: "uuid",
    Kind.JSON: "json",  # jsonb would reorder keys, and drop those that repeat
}
OF_TABLE = """
    SELECT attnum::int, attname::text, to_jsonb(a) ->> 'attgenerated' <> '', atttypid, atttypmod
    FROM pg_attribute a WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped
"""
# Follows domains and arrays down to the type of the values themselves.
COLUMNS = """
    WITH RECURSIVE given(place, name, generated, type, modifier) AS ({}),
    walk AS (
        SELECT *, false AS in_array, false AS wrapped, 0 AS depth FROM given
        UNION ALL
        SELECT place, name, generated,
            CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
            CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END,
            in_array OR typtype <> 'd', wrapped OR in_array, depth + 1
        FROM walk JOIN pg_type ON pg_type.oid = type
        WHERE typtype = 'd' OR typinput = 'array_in'::regproc AND typdelim = ','
    )
    SELECT DISTINCT ON (place) name, generated::int, format_type(type, modifier), in_array::int,
        (type < 10000 AND NOT wrapped AND typsend <> 0 AND typtype <> 'p'
            AND typname NOT LIKE 'reg%')::int
    FROM walk JOIN pg_type ON pg_type.oid = type ORDER BY place, depth DESC
"""


def type_of(declared: str, *, in_array: bool, standard: bool) -> Type:
    name = name_of(declared)
    known = KNOWN.get(name, Type(Kind.OTHER))
    if name.startswith("interval "):  # such as `interval day`
        known, standard = KNOWN["interval"], False
    if name == "time with time zone":  # no other database has it, but its seconds can be rounded
        known = Type(Kind.OTHER, scale=limited(KNOWN["interval"], declared, "").scale)
    if name == "money" and in_array:
        known = Type(Kind.OTHER)
    found = replace(limited(known, declared, "postgres"), standard=standard)
    if not in_array:
        return found
    return Type(
        Kind.ARRAY, element=found, declared=f"{declared}[]", dialect="postgres", standard=standard
    )


async def columns_given(session: Session, given: str) -> list[Column]:
    return [
        Column(
            str(name),
            type_of(str(declared), in_array=in_array == "1", standard=standard == "1"),
            generated == "1",
        )
        for name, generated, declared, in_array, standard in await session.rows_of(
            COLUMNS.format(given)
        )
    ]


async def columns_of(session: Session, table: str) -> list[Column]:
    """None, if there is no such table."""
    return await columns_given(session, OF_TABLE.format(session.dialect.quote_text(table)))


def made_of(source: Type) -> Type:
    """The type that `create` makes of it."""
    declared = declaration(portable(source, POSTGRES))
    return type_of(declared.removesuffix("[]"), in_array=declared.endswith("[]"), standard=True)


def declaration(source: Type) -> str:
    if is_native(source, "postgres"):
        return source.declared
    match source.kind:
        case Kind.INTEGER:
            return integer_for(source, {16: "smallint", 32: "integer", 64: "bigint"}, "numeric")
        case Kind.DECIMAL if source.size and source.scale is not None:
            return f"numeric({source.size},{source.scale})"
        case Kind.DECIMAL:
            return "numeric"
        case Kind.FLOAT:
            return "real" if source.size == 32 else "double precision"
        case Kind.TEXT if source.size:
            return f"character varying({source.size})"
        case Kind.BITS if source.padded and source.size:
            return f"bit({source.size})"
        case Kind.ARRAY:
            return f"{declaration(leaf_of(source))}[]"
    return CREATED.get(source.kind, "text")
