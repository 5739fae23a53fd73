"""A table of a database as a target."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.ends.end import EndKeys, EndKind, Load
from headrace.definitions.ends.sql_rules import condition_faults, table_faults
from headrace.definitions.fields import Language, Text
from headrace.definitions.hints import Hint, Names
from headrace.definitions.problems import Fault, quoted
from headrace.sqltext.dialects import dialect_of

NO_STAGE = (
    "that needs a temporary table, which Headrace cannot make in this database. Load another "
    "table, and merge it in a sql job"
)
NEEDS_JAR = (
    "{} is loaded only through its JDBC driver. Upload that jar, and give the connection a "
    '"jdbc:" URL and "driver"'
)


class ConnectedTarget(EndKeys):
    """A base of each kind that is in a database."""

    connection: Annotated[Text | None, Language.NAME, Names("Connection"), Hint.MAIN] = None
    """The Connection to the target database."""
    create: Annotated[bool, Hint.MAIN] = False
    """Creates the table and its schema if they are missing, with `keys` as its primary key. It
    also [adds the source's new columns, and widens types](schemas.md#when-columns-change)."""

    @property
    def database(self) -> str:
        """The name of its Connection, where it is known to have one."""
        assert self.connection is not None
        return self.connection

    def database_faults(self, job: Load, checker: Checker) -> Iterator[Fault]:
        if self.connection is None:
            yield ("target",), 'needs "connection" in its target', ""
        elif dialect := dialect_of(checker.url_of(self.connection) or ""):
            if dialect.loads_through_jar and not checker.has_driver(self.connection):
                why = NEEDS_JAR.format(dialect.title)
                yield ("target", "connection"), f"cannot load {quoted(self.connection)}: {why}", ""
            if (dialect.loads_through_jar or dialect.is_guessed) and job.mode == "upsert":
                yield ("mode",), f"cannot upsert: {NO_STAGE}", ""


class TableTarget(ConnectedTarget):
    about = EndKind("table", "a table", is_database=True)

    table: Annotated[Text | None, Language.TABLE, Hint.MAIN] = None
    """`TABLE` or `SCHEMA.TABLE`."""
    schema_: Annotated[Text | None, Language.TABLE, Hint.MAIN] = Field(default=None, alias="schema")
    """In place of `table`, for a source with `tables`: the schema that gets them. A `*` in it
    stands for the source's schema. Default: the connection's own."""
    replace_where: Annotated[Text | None, Language.SQL] = None
    """A SQL condition. Target rows that meet it are deleted, in the same transaction as the
    load."""

    @property
    def table_name(self) -> str:
        """Its `table`, where it is known to have one."""
        assert self.table is not None
        return self.table

    def faults(self, job: Load, checker: Checker) -> Iterator[Fault]:
        yield from self.database_faults(job, checker)
        yield from condition_faults(("target", "replace_where"), self.replace_where)
        yield from self._schema_faults() if job.has_many_tables else self._table_faults(job)

    def _schema_faults(self) -> Iterator[Fault]:
        if self.table is not None:
            message = 'copies many tables, so its target cannot have "table"'
            yield ("target", "table"), message, 'Each keeps its name. Give their "schema" instead'
        if self.schema_ is not None and any(table_faults("target", f"{self.schema_}.table")):
            message = f"has the target schema {quoted(self.schema_)}, which is not a name"
            yield ("target", "schema"), message, 'Write one such as raw, raw_* or "Raw Data"'

    def _table_faults(self, job: Load) -> Iterator[Fault]:
        if self.schema_ is not None:
            message = 'has "schema" in its target, which goes with "tables" in the source'
            yield ("target", "schema"), message, 'For one table, write "table: SCHEMA.TABLE"'
        elif self.table is None:
            yield ("target",), 'needs "table" in its target', ""
        else:
            yield from table_faults("target", self.table)
        if job.mode == "upsert" and not job.keys:
            advice = "List the target's columns that identify a row"
            yield ("mode",), 'has "mode: upsert" but no "keys"', advice
        if job.keys and job.mode != "upsert" and not self.create:
            message = f'has "keys", which "mode: {job.mode}" does not use'
            yield ("keys",), message, 'To update the rows with the same keys, add "mode: upsert"'
