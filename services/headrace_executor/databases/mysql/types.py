"""The types of MySQL and MariaDB, and how `create` declares them within the limits of a row."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from headrace_executor.databases.generic.declared_types import decimal_for, is_native, limited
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
DEMANDS_KEYS = """SHOW VARIABLES WHERE value = 'ON'
    AND variable_name IN ('sql_require_primary_key', 'innodb_force_primary_key')"""
CHOICE = re.compile(r"'((?:[^']|''|(?!))*+)'")
GENERATED = re.compile(r"\b(?:VIRTUAL|STORED|PERSISTENT)\b")
JSON_TEXT = Type(Kind.JSON, declared="json", dialect="mysql", standard=False)
"""Text with the check below, as MariaDB's JSON is. MySQL's own is parsed when it is stored."""
JSON_CHECK = re.compile(r"CHECK \(json_valid\([`\"]((?:[^`\"]|``|\"\"|(?!))++)[`\"]\)\)")
CREATED = {
    Kind.BOOLEAN: "boolean",
    Kind.DATE: "date",
    Kind.TIME: "time(6)",
    Kind.TIMESTAMP: "datetime(6)",
    Kind.INSTANT: "datetime(6)",  # its `timestamp` holds only the years 1970 to 2038
    Kind.UUID: "char(36)",
}
STRINGS = (Kind.TEXT, Kind.BYTES, Kind.JSON, Kind.ARRAY, Kind.OTHER, Kind.INTERVAL, Kind.BITS)
LONGEST_VARCHAR = 255
"""Of another database's. Longer ones would soon fill the row."""
# All in bytes, and a little under the limits.
LONGEST_KEY, LONGEST_ROW, LONGEST_IN_PAGE = 3072, 65_000, 8000
STAYS_IN_PAGE = 255
"""InnoDB never moves a column of up to this size out of the page."""
POINTER = 41
"""What it leaves there of one that it moves."""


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


async def demanded_key(session: Session) -> list[str]:
    """The column to add to a table with no primary key, even a temporary one, or else none."""
    key = f"{ROW_ID} bigint unsigned NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY"
    return [key] if await session.rows_of(DEMANDS_KEYS) else []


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


@dataclass(frozen=True, slots=True)
class Server:
    is_mariadb: bool
    collations: Mapping[str, int]
    """Those of the source that it has too, with the most bytes of a character."""


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str
    length: int | None = None
    """Of a string that takes up its room in the row."""
    collation: str = ""
    unit: int = 1
    """The most bytes of a character or, without a length, of all that is in the row."""

    @property
    def size(self) -> int:
        return self.unit if self.length is None else self.length * self.unit + 2

    @property
    def size_in_page(self) -> int:
        return POINTER if self.size - 2 > STAYS_IN_PAGE else self.size

    def __str__(self) -> str:
        sized = self.name if self.length is None else f"{self.name}({self.length})"
        return f"{sized} COLLATE {self.collation}" if self.collation else sized


def as_created(columns: list[Column], keys: list[str], server: Server) -> list[Column]:
    found = {c.name: declaration(c.type, server, is_key=c.name in keys) for c in columns}
    found |= within_key({key: found[key] for key in keys})
    others = [name for name in found if name not in keys and found[name].length]
    row = sum(each.size for each in found.values())
    page = sum(each.size_in_page for each in found.values())
    for name in sorted(others, key=lambda name: -found[name].size):
        old = found[name]
        if row > LONGEST_ROW or (page > LONGEST_IN_PAGE and old.size_in_page > POINTER):
            found[name] = new = unlimited(old)
            row, page = row + new.size - old.size, page + new.size_in_page - old.size_in_page
    return [Column(c.name, replace(c.type, declared=str(found[c.name]))) for c in columns]


def made_of(source: Type) -> Type:
    """The type that `create` makes of it, but with every length that an index could hold."""
    is_short = source.kind is Kind.TEXT and source.size and source.size <= LONGEST_KEY // 4
    made = declaration(source, Server(is_mariadb=False, collations={}), is_key=bool(is_short))
    return type_of(str(replace(made, collation="")))


def within_key(parts: dict[str, Declaration]) -> dict[str, Declaration]:
    """The short ones stay as they are, and the long ones share what is left."""
    left, fitted = LONGEST_KEY, dict[str, Declaration]()
    for name, part in sorted(parts.items(), key=lambda each: each[1].size):
        room = left // (len(parts) - len(fitted)) // part.unit
        length = part.length and min(part.length, room)
        fitted[name] = replace(part, length=length)
        left -= part.unit * (length or 1)
    return fitted


def unlimited(string: Declaration) -> Declaration:
    name = "longblob" if "binary" in string.name else "longtext"
    return Declaration(name, None, string.collation, POINTER)


def declaration(source: Type, server: Server, *, is_key: bool) -> Declaration:
    kind, native = source.kind, is_native(source, "mysql")
    if kind is Kind.BITS and source.padded and source.size and source.size <= 64:
        return Declaration(f"bit({source.size})", unit=8)
    if kind in STRINGS:
        return string_for(source, server, is_key=is_key)
    unit = {Kind.DECIMAL: 30, Kind.UUID: 146, Kind.INTEGER: 18 if source.size == 128 else 8}
    name = source.declared if native and kind is not Kind.UUID else name_for(source)
    return Declaration(name, unit=unit.get(kind, 8))


def name_for(source: Type) -> str:
    if source.kind is Kind.INTEGER:
        name = next((name for bits, name in INTEGERS.items() if (source.size or 64) <= bits), None)
        return f"{name}{' unsigned' * source.unsigned}" if name else "decimal(39,0)"
    if source.kind is Kind.DECIMAL:
        return "decimal" + decimal_for(source, 65, 30, 30)
    if source.kind is Kind.FLOAT:
        return "float" if source.size == 32 else "double"
    return CREATED[source.kind]


def string_for(source: Type, server: Server, *, is_key: bool) -> Declaration:
    kind, native = source.kind, is_native(source, "mysql")
    if kind is Kind.BYTES:
        string = Declaration("binary" if native and source.padded else "varbinary")
    else:
        collation = collation_for(source, server, is_key=is_key)
        name = "char" if native and source.padded else "varchar"
        string = Declaration(name, None, collation, server.collations.get(collation, 4))
    if kind in (Kind.JSON, Kind.ARRAY) and server.is_mariadb and not is_key:
        return Declaration("json", unit=POINTER)
    if native and source.choices:
        return replace(string, name=source.declared, unit=8)
    if is_key or (source.size and (native or source.size <= LONGEST_VARCHAR)):
        return replace(string, length=source.size or LONGEST_KEY)
    # A type that is unknown here, such as inet6, is MariaDB's own.
    if native and (kind is not Kind.OTHER or server.is_mariadb):
        name = source.declared.partition(" ")[0].replace("geomcoll", "geometrycoll")
        return replace(unlimited(string), name=name)
    return unlimited(string)


def collation_for(source: Type, server: Server, *, is_key: bool) -> str:
    """The server's usual one takes `a` for `A`, so an upsert would write one over the other."""
    if source.collation in server.collations:
        return source.collation
    if is_key or (source.collation and not source.collation.endswith("_ci")):
        return f"utf8mb4_{'nopad' if server.is_mariadb else '0900'}_bin"
    return ""
