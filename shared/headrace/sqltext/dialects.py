"""The dialects of SQL, and how each writes names, strings and comments."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

DialectName = Literal[
    "postgres",
    "mysql",
    "duckdb",
    "sqlite",
    "sqlserver",
    "oracle",
    "clickhouse",
    "trino",
    "spark",
    "unknown",
]
SUBPROTOCOL = re.compile(r"\s*(?:jdbc:(?:jtds:)?)?([a-z][a-z0-9-]*)(?:\+\w+)?:", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Dialect:
    name: DialectName
    title: str
    name_quotes: str = '"'
    """What may open a quoted name, the usual one first."""
    string_quotes: str = "'"
    escaping_quotes: str = ""
    """The quotes within which a backslash escapes."""
    line_comment: str = r"--[^\n]*+"
    nested_comments: bool = False
    dollar_quotes: bool = False
    longest_name: int | None = None
    """In bytes, where a longer one would be cut without an error."""
    keeps_escapes: bool = False
    """A backslash keeps a quote from ending a string, and yet stays in it."""

    def escaped(self, text: str, opener: str) -> str:
        """The text as it stands between this quote and its closer."""
        if opener in self.escaping_quotes:
            text = text.replace("\\", "\\\\").replace("\r", "\\r").replace("\n", "\\n")
            if self.name == "spark":  # which, if told to, fills in a ${…} even within a string
                return text.replace(opener, f"\\{opener}").replace("${", "$\\{")
            if self.name == "unknown":  # to Hive, two quotes end one string and open another
                return text.replace(opener, f"\\{opener}")
        closer = closer_of(opener)
        return text.replace(closer, closer * 2)

    def quote_name(self, name: str) -> str:
        opener = self.name_quotes[0]
        return opener + self.escaped(name, opener) + closer_of(opener)

    def quote_text(self, text: str) -> str:
        if self.name == "sqlserver":
            return f"""N'{continued(self.escaped(text, "'"))}'"""
        return f"""'{self.escaped(text, "'")}'"""


def closer_of(opener: str) -> str:
    return "]" if opener == "[" else opener


def continued(string: str) -> str:
    """T-SQL drops a backslash and the line break after it, so it is given a pair to drop."""
    return re.sub(r"\\(\r?\n)", r"\\\\\1\1", string)


POSTGRES = Dialect(
    "postgres", "Postgres", nested_comments=True, dollar_quotes=True, longest_name=63
)
DUCKDB = Dialect(
    "duckdb", "DuckDB", line_comment=r"--[^\n\r]*+", nested_comments=True, dollar_quotes=True
)
MYSQL = Dialect(
    "mysql",
    "MySQL",
    name_quotes="`",
    string_quotes="'\"",
    escaping_quotes="'\"",
    line_comment=r"(?:\#|--(?=[\x01-\x20\x7f]|\Z))[^\n]*+",
)
SQLITE = Dialect("sqlite", "SQLite", name_quotes='"`[')
SQLSERVER = Dialect("sqlserver", "SQL Server", name_quotes='["', nested_comments=True)
ORACLE = Dialect("oracle", "Oracle")
CLICKHOUSE = Dialect(
    "clickhouse",
    "ClickHouse",
    name_quotes='`"',
    escaping_quotes="'\"`",
    line_comment=r"(?:--|//|\#[ !])[^\n]*+",
    nested_comments=True,
    dollar_quotes=True,
)
TRINO = Dialect("trino", "Trino", line_comment=r"--[^\n\r]*+")
SPARK = Dialect(
    "spark",
    "Spark SQL",
    name_quotes="`",
    string_quotes="'\"",
    escaping_quotes="'\"",
    line_comment=r"--(?:\\\n|[^\n\r]|(?!))*+",
    nested_comments=True,
    dollar_quotes=True,
)
SPARK_KEEPS_ESCAPES = "spark.sql.parser.escapedStringLiterals"
UNKNOWN = Dialect("unknown", "a database of unknown dialect", name_quotes='"`')
"""What a JDBC driver reaches, if its URL names none of the others."""
HIVE_LIKE = replace(UNKNOWN, name_quotes="`", string_quotes="'\"", escaping_quotes="'\"")
"""The best guess at where the strings of Hive and its kin end, behind a JDBC driver."""

DIALECTS = (POSTGRES, MYSQL, DUCKDB, SQLITE, SQLSERVER, ORACLE, CLICKHOUSE, TRINO, SPARK)
SCHEMES = {
    "postgresql": POSTGRES,
    "postgres": POSTGRES,
    "mysql": MYSQL,
    "mariadb": MYSQL,
    "duckdb": DUCKDB,
    "sqlite": SQLITE,
    "sqlserver": SQLSERVER,
    "mssql": SQLSERVER,
    "oracle": ORACLE,
    "clickhouse": CLICKHOUSE,
    "ch": CLICKHOUSE,
    "trino": TRINO,
}
HIVE_SCHEMES = ("hive", "hive2", "impala", "spark", "databricks", "kyuubi")


def dialect_of(url: str) -> Dialect | None:
    """None for a URL that is no database's."""
    scheme = match[1].lower() if (match := SUBPROTOCOL.match(url)) else ""
    if scheme in SCHEMES or not is_jdbc(url):
        return SCHEMES.get(scheme)
    return HIVE_LIKE if scheme in HIVE_SCHEMES else UNKNOWN


def is_jdbc(url: str) -> bool:
    return url.lstrip().lower().startswith("jdbc:")


def with_spark_conf(conf: Mapping[str, str]) -> Dialect:
    """Spark SQL as a session with these settings reads it."""
    return replace(SPARK, keeps_escapes=conf.get(SPARK_KEEPS_ESCAPES, "").strip().lower() == "true")


def in_sql_mode(sql_mode: str) -> Dialect:
    """MySQL as a session with this `@@sql_mode` reads it."""
    modes = sql_mode.split(",")
    names, strings = ('`"', "'") if "ANSI_QUOTES" in modes else ("`", "'\"")
    return replace(
        MYSQL,
        name_quotes=names + ("[" if "MSSQL" in modes else ""),
        string_quotes=strings,
        escaping_quotes="" if "NO_BACKSLASH_ESCAPES" in modes else strings,
    )
