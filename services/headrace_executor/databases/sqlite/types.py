"""The types of SQLite, where a column's type is a habit: any value may be in any column."""

from dataclasses import replace

from headrace_executor.databases.generic.declared_types import limited, name_of, signed_bits
from headrace_executor.databases.generic.session import Session
from headrace_executor.rows.columns import Column, Kind, Type

# Its own rules, in its own order: the first of these words that is in the name decides.
AFFINITIES = {
    "int": Type(Kind.INTEGER, 64),
    **dict.fromkeys(("char", "clob", "text"), Type(Kind.TEXT)),
    "blob": Type(Kind.BYTES),
    **dict.fromkeys(("real", "floa", "doub"), Type(Kind.FLOAT, 64)),
}
# What people mean by the other names.
HABITS = {
    **dict.fromkeys(("bool", "boolean"), Kind.BOOLEAN),
    **dict.fromkeys(("decimal", "numeric", "number"), Kind.DECIMAL),
    "date": Kind.DATE,
    "time": Kind.TIME,
    **dict.fromkeys(("datetime", "timestamp"), Kind.TIMESTAMP),
    **dict.fromkeys(("timestamptz", "timestamp with time zone"), Kind.INSTANT),
    "uuid": Kind.UUID,
    **dict.fromkeys(("json", "jsonb"), Kind.JSON),
}
CREATED = {
    Kind.BOOLEAN: "BOOLEAN",
    Kind.FLOAT: "REAL",
    Kind.BYTES: "BLOB",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME",
    Kind.TIMESTAMP: "TIMESTAMP",
    Kind.INSTANT: "TIMESTAMPTZ",
}


def type_of(declared: str) -> Type:
    """Of the kind OTHER, if the name says nothing."""
    name = name_of(declared)
    known = next((known for word, known in AFFINITIES.items() if word in name), None)
    if known is None:
        return limited(Type(HABITS.get(name, Kind.OTHER)), declared, "sqlite")
    return replace(known, declared=declared, dialect="sqlite")


def holding(stored: set[str]) -> Type:
    """The type for values of which `typeof` says these."""
    if stored == {"integer", "real"}:
        return type_of("NUMERIC")
    return type_of(stored.pop().upper() if len(stored) == 1 else "TEXT")


async def columns_of(session: Session, parts: list[str]) -> list[Column]:
    """None, if there is no such table."""
    names = ", ".join(map(session.dialect.quote_text, reversed(parts)))
    found = await session.rows_of(
        f"SELECT name, type, hidden || '' FROM pragma_table_xinfo({names}) WHERE hidden <> 1"
    )
    return [Column(str(name), type_of(str(said)), hidden != "0") for name, said, hidden in found]


def declaration(source: Type) -> str:
    """What would not survive as a number is text, decimals among it."""
    if source.dialect == "sqlite":
        return source.declared
    if source.kind is Kind.INTEGER and signed_bits(source) <= 64:
        return "INTEGER"
    return CREATED.get(source.kind, "TEXT")
