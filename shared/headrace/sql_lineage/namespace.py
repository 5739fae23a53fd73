"""Which table a name means on a connection: its dialect's case rules, and its default schema."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import unquote

from headrace.sql_lineage.model import Dataset
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import SPARK, UNKNOWN, dialect_of
from headrace.sqltext.table_names import Part, parts_of

OPEN = "hr0open0"
"""In SQL or a name, it stands for a value that only a run has. Any lexer takes it for a word."""
OPEN_VALUES = re.compile(f"(?:{OPEN})+", re.IGNORECASE)
URL = re.compile(r"(?:[^/]*//(?:(?P<user>[^:/@]+)[^?;]*@)?[^/?;]*|(?:jdbc:)?\w+:)(?P<path>[^?;]*)")
LOGIN = re.compile(r"://[^/]*@")
OPTION = re.compile(r"[?;&:]\s*(\w+)=([^;&]*)")
SEARCH_PATH = re.compile(r"search_path=(\S+)")


@dataclass(frozen=True, slots=True)
class Namespace:
    dialect: Dialect
    schemas: tuple[str, ...] = ()
    """Where a name without a schema is looked for. A new table goes in the first."""
    database: str = ""
    """The connection's own, which a name of three parts may repeat."""
    connection: str = ""
    """It is only passed on, to each table."""
    current_database: str = ""
    """Another one that a script has turned to."""

    def folded(self, part: Part) -> str:
        """A table's or a schema's name as the database compares it."""
        dialect, name = self.dialect, part.name
        if dialect.ignores_case:
            return name.lower()
        if not part.quoted and dialect.name_case == "upper":
            name = name.upper()
        elif not part.quoted and dialect.name_case == "lower":
            name = re.sub("[A-Z]+", lambda letters: letters[0].lower(), name)
        return name.encode(errors="replace")[: dialect.longest_name].decode(errors="ignore")

    def column(self, part: Part) -> str:
        """A column's name, or an alias, as the database compares it."""
        return part.name.lower() if self.dialect.ignores_column_case else self.folded(part)

    def table(self, parts: Sequence[Part]) -> Dataset:
        *above, name = map(self.folded, parts)
        schema = (above.pop() if above else "") or next(iter(self.schemas), "")
        database = ".".join(above) or self.current_database
        if self.dialect.in_file and schema == self.database and not above:
            database, schema = "", self.dialect.default_schema
        if len(parts) == 1 and OPEN_VALUES.fullmatch(name):  # the value may hold a schema too
            schema = OPEN
        texts = [name, schema, "" if database == self.database else database]
        name, schema, database = shown = [OPEN_VALUES.sub("*", text) for text in texts]
        return Dataset("table", name, schema, database, self.connection, shown != texts)

    def named(self, table: str) -> Dataset:
        """From a name as a definition has it, such as `sales."Order Lines"`. Raises ValueError."""
        return self.table(parts_of(table))

    def schema_list(self, text: str) -> tuple[str, ...]:
        """From a search path, such as `"$user", sales`."""
        names = (each.strip() for each in text.split(","))
        parts = (Part(name.strip('"'), name.startswith('"')) for name in names)
        return tuple(self.folded(part) for part in parts if not is_implied(part.name))


def located(kind: Literal["file", "api"], address: str, connection: str = "") -> Dataset:
    """Without a URL's login and query, which may be secret."""
    is_url = kind == "api" or address.lower().startswith(("http://", "https://"))
    address = LOGIN.sub("://", re.split("[?#]", address)[0] if is_url else address)
    name = OPEN_VALUES.sub("*", address.strip())
    return Dataset(kind, name, connection=connection, is_pattern=name != address.strip())


def is_implied(schema: str) -> bool:
    return schema.lower() in ("", "$user", "pg_temp", "pg_catalog")


def spark_namespace(hive: str) -> Namespace:
    """`hive` is the Connection to the metastore, if there is one."""
    return Namespace(SPARK, (SPARK.default_schema,), "spark_catalog", hive)


def namespace_of(
    url: str,
    user: str | None = None,
    options: Mapping[str, str] | None = None,
    connection: str = "",
    dialect: Dialect | None = None,
) -> Namespace:
    """What a Connection's keys tell. Only a session can tell a default that the server sets."""
    if url.lstrip().lower().startswith("thrift://"):
        return spark_namespace(connection)
    dialect = dialect or dialect_of(url) or UNKNOWN
    plain, found = Namespace(dialect), URL.match(url.strip())
    given = {key.lower(): unquote(value) for key, value in OPTION.findall(url)}
    given |= {key.lower(): value for key, value in (options or {}).items()}
    path = unquote(found["path"]) if found else ""
    first, _, second = ("" if dialect.in_file else path).strip("/").partition("/")
    database = first or given.get("databasename") or given.get("database") or given.get("catalog")
    schema = given.get("currentschema") or given.get("search_path") or given.get("schema") or ""
    if setting := SEARCH_PATH.search(given.get("options", "")):
        schema = setting[1]
    if dialect.in_file:
        database = PurePosixPath(path).stem
    elif dialect.schema_is == "database":
        database, schema = "", f'"{database or ""}"'
    elif dialect.schema_is == "user":
        login = user or given.get("user") or unquote((found and found["user"]) or "")
        database, schema = "", schema or login
    schemas = plain.schema_list(schema or second) or plain.schema_list(dialect.default_schema)
    return Namespace(dialect, schemas, plain.folded(Part(database or "", True)), connection)
