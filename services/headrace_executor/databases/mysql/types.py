"""The types of MySQL and MariaDB."""

import re
from dataclasses import replace

from headrace_executor.databases.generic.declared_types import limited
from headrace_executor.databases.generic.session import Session
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Kind, Type

INTEGERS = {8: "tinyint", 16: "smallint", 24: "mediumint", 32: "int", 64: "bigint"}
SHAPES = ("geometry", "point", "linestring", "polygon", "geomcollection", "geometrycollection")
KNOWN = {
    **{name: Type(Kind.INTEGER, bits) for bits, name in INTEGERS.items()},
    "year": Type(Kind.INTEGER, 12, unsigned=True),
    "decimal": Type(Kind.DECIMAL),
    "float": Type(Kind.FLOAT, 32),
    "double": Type(Kind.FLOAT, 64),
    "char": Type(Kind.TEXT, padded=True),
    **dict.fromkeys(
        ("varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set"), Type(Kind.TEXT)
    ),
    "binary": Type(Kind.BYTES, padded=True),
    **dict.fromkeys(("varbinary", "tinyblob", "blob", "mediumblob", "longblob"), Type(Kind.BYTES)),
    **{f"{multi}{shape}": Type(Kind.BYTES) for shape in SHAPES for multi in ("", "multi")},
    "bit": Type(Kind.BITS, padded=True),
    "date": Type(Kind.DATE),
    "time": Type(Kind.TIME, scale=0),
    "datetime": Type(Kind.TIMESTAMP, scale=0),
    "timestamp": Type(Kind.INSTANT, scale=0),
    "uuid": Type(Kind.UUID),
    "json": Type(Kind.JSON, unique_keys=True),
}
ROW_ID = "headrace_row_id"
"""The invisible key of a created table that has none, where the server demands one."""
CHOICE = re.compile(r"'((?:[^']|''|(?!))*+)'")
GENERATED = re.compile(r"\b(?:VIRTUAL|STORED|PERSISTENT)\b")
JSON_TEXT = Type(Kind.JSON, declared="json", dialect="mysql", standard=False)
"""Text with the check below, as MariaDB's JSON is. MySQL's own is parsed when it is stored."""
JSON_CHECK = re.compile(r"CHECK \(json_valid\([`\"]((?:[^`\"]|``|\"\"|(?!))++)[`\"]\)\)")


def type_of(declared: str) -> Type:
    name = re.split(r"\W", declared)[0].lower()
    known = KNOWN.get(name, Type(Kind.OTHER))
    known = replace(known, finite=known.kind is not Kind.INTEGER)
    if name in ("enum", "set"):
        written = (choice.replace("''", "'") for choice in CHOICE.findall(declared))
        choices = tuple(lines.text_of(choice.encode()) for choice in written)
        is_whole = "?" not in declared  # which it shows in place of an emoji
        return replace(
            known, declared=declared, dialect="mysql", choices=choices, standard=is_whole
        )
    if name == "year":  # it would take 27 for 2027
        known = replace(known, choices=("0000", *map(str, range(1901, 2156))))
    known = replace(known, unsigned=known.unsigned or "unsigned" in declared)
    return limited(known, declared, "mysql")


async def definition_of(session: Session, table: str) -> str:
    return str((await session.rows_of(f"SHOW CREATE TABLE {table}"))[0][1])


async def columns_of(session: Session, table: str) -> list[Column]:
    holding_json = JSON_CHECK.findall(await definition_of(session, table))
    shown = await session.rows_of(f"SHOW FULL COLUMNS FROM {table} WHERE Field <> '{ROW_ID}'")
    columns = []
    for name, declared, collation, _, _, _, extra, *_ in shown:
        found = replace(type_of(as_text(declared)), collation=collation or "")
        if name in holding_json and found.kind is Kind.TEXT:
            found = JSON_TEXT
        columns.append(Column(str(name), found, GENERATED.search(extra or "") is not None))
    return columns


def as_text(declared: str | None) -> str:
    """MySQL 8 calls it a blob."""
    declared = str(declared)
    return bytes.fromhex(declared[2:]).decode() if declared.startswith("\\x") else declared
