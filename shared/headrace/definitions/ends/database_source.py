"""A table or a query of a database as a source."""

from collections.abc import Iterator
from typing import Annotated

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.ends.end import EndKeys, EndKind, Load
from headrace.definitions.ends.sql_rules import condition_faults, table_faults
from headrace.definitions.fields import Language, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.problems import Fault

READING_KEYS = ("partition_key", "partitions", "concurrency", "incremental")
"""The keys of a `sync` job that only some kinds of source take."""


class ConnectedSource(EndKeys):
    """A base of each kind that takes a Connection."""

    connection: Annotated[Text | None, Language.NAME, Names("Connection"), Hint.MAIN] = None
    """The Connection to read from."""

    @property
    def database(self) -> str:
        """The name of its Connection, where it is known to have one."""
        assert self.connection is not None
        return self.connection


class SqlSource(ConnectedSource):
    """A base of each kind that is read with SQL."""

    where: Annotated[Text | None, Language.SQL] = None
    """A SQL condition that the rows must meet."""
    zero_dates_as_null: bool = False
    """Reads MySQL's and MariaDB's `0000-00-00` as NULL. Other databases have no such date."""


class DatabaseSource(SqlSource):
    about = EndKind("database", "a table or a query", job_keys=READING_KEYS, is_database=True)

    table: Annotated[Text | None, Language.TABLE, Hint.MAIN] = None
    """`TABLE` or `SCHEMA.TABLE`. Leave it out if you set `sql`."""
    sql: Annotated[Text | None, Language.SQL] = None
    """A single query, in place of `table`."""

    def faults(self, job: Load, checker: Checker) -> Iterator[Fault]:
        if self.connection is None:
            yield ("source",), 'needs "connection", "file", "url" or "job" in its source', ""
        elif self.table is not None and self.sql is not None:
            yield ("source", "sql"), 'has both "table" and "sql" in its source', "Keep one of them"
        elif self.table is not None:
            yield from table_faults("source", self.table)
        elif not (self.sql or "").strip():
            yield ("source",), 'needs "table" or "sql" in its source', ""
        yield from condition_faults(("source", "where"), self.where)
