"""The types of DuckDB."""

import re

from headrace_executor.databases.generic.declared_types import (
    decimal_for,
    is_native,
    limited,
    name_of,
)
from headrace_executor.databases.generic.session import Session
from headrace_executor.rows.columns import Column, Kind, Type

INTEGERS = {8: "tinyint", 16: "smallint", 32: "integer", 64: "bigint", 128: "hugeint"}
KNOWN = {
    "boolean": Type(Kind.BOOLEAN),
    **{name: Type(Kind.INTEGER, bits) for bits, name in INTEGERS.items()},
    **{f"u{name}": Type(Kind.INTEGER, bits, unsigned=True) for bits, name in INTEGERS.items()},
    "bignum": Type(Kind.DECIMAL, scale=0, finite=True),
    "decimal": Type(Kind.DECIMAL, finite=True),
    "float": Type(Kind.FLOAT, 32),
    "double": Type(Kind.FLOAT, 64),
    "varchar": Type(Kind.TEXT),
    "blob": Type(Kind.BYTES),
    "bit": Type(Kind.BITS),
    "date": Type(Kind.DATE),
    "time": Type(Kind.TIME, scale=6),
    "time_ns": Type(Kind.TIME, scale=9),
    "timestamp_s": Type(Kind.TIMESTAMP, scale=0),
    "timestamp_ms": Type(Kind.TIMESTAMP, scale=3),
    "timestamp": Type(Kind.TIMESTAMP, scale=6),
    "timestamp_ns": Type(Kind.TIMESTAMP, scale=9),
    "timestamp with time zone": Type(Kind.INSTANT, scale=6),
    "timestamptz_ns": Type(Kind.INSTANT, scale=9),
    "interval": Type(Kind.INTERVAL, scale=6),
    "uuid": Type(Kind.UUID),
    "json": Type(Kind.JSON),
    "variant": Type(Kind.JSON),
}
CREATED = {
    Kind.BOOLEAN: "boolean",
    Kind.BYTES: "blob",
    Kind.DATE: "date",
    Kind.TIME: "time",
    Kind.TIMESTAMP: "timestamp",
    Kind.INSTANT: "timestamptz",
    Kind.INTERVAL: "interval",
    Kind.UUID: "uuid",
    Kind.JSON: "json",
}
LIST = re.compile(r"(.*)\[[0-9]*\]", re.DOTALL)
NESTED = ("STRUCT(", "MAP(", "UNION(", "TUPLE(")
TAGGED = re.compile(r"\bUNION\(|\bVARIANT\b")


def is_nested(found: Type) -> bool:
    """It travels as JSON, but to its own type."""
    return found.declared.startswith(NESTED)


def is_tagged(found: Type) -> bool:
    """Its values have types of their own, which only JSON tells: as text, 2 and '2' are alike."""
    return found.kind is Kind.JSON and bool(TAGGED.search(found.declared))


def type_of(declared: str) -> Type:
    if declared.startswith(NESTED):
        return Type(Kind.JSON, declared=declared, dialect="duckdb")
    if match := LIST.fullmatch(declared):
        return Type(Kind.ARRAY, element=type_of(match[1]), declared=declared, dialect="duckdb")
    return limited(KNOWN.get(name_of(declared), Type(Kind.OTHER)), declared, "duckdb")


async def columns_of(session: Session, query: str) -> list[Column]:
    described = await session.rows_of(f"DESCRIBE {query}")
    return [Column(str(name), type_of(str(declared))) for name, declared, *_ in described]


def made_of(source: Type) -> Type:
    """The type that `create` makes of it."""
    return type_of(declaration(source))


def declaration(source: Type) -> str:
    if is_native(source, "duckdb"):
        return source.declared
    match source.kind:
        case Kind.INTEGER:
            bits = next(bits for bits in INTEGERS if bits >= min(source.size or 64, 128))
            return "u" * source.unsigned + INTEGERS[bits]
        case Kind.DECIMAL:
            return "decimal" + decimal_for(source, 38, 38, 18)
        case Kind.FLOAT:
            return "float" if source.size == 32 else "double"
        case Kind.ARRAY:
            return f"{declaration(source.element or Type(Kind.TEXT))}[]"
    return CREATED.get(source.kind, "varchar")
