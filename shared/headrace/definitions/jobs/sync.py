"""The `sync` job."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from headrace.definitions.fields import Language, Model, Name, Text, parse_duration
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.checker_protocol import Checker
from headrace.definitions.jobs.load import LoadJob, condition_faults, is_hive, table_faults
from headrace.definitions.problems import Fault, Path

MOST_PARTITIONS = 256
MOST_READERS = 32
OF_A_DATABASE = ("partition_key", "partitions", "concurrency", "incremental")
AMOUNT = re.compile(r"[0-9]{1,20}(?:\.[0-9]{1,20})?")


def valid_lookback(lookback: str) -> str:
    if not AMOUNT.fullmatch(lookback):
        parse_duration(lookback)
    return lookback


class Source(Model):
    """The rows that a `sync` job reads."""

    connection: Annotated[Text | None, Language.NAME, Names("Connection"), Hint.MAIN] = None
    """The Connection to the source database. Leave it out if you set `job`."""
    table: Annotated[Text | None, Language.TABLE, Hint.MAIN] = None
    """`TABLE` or `SCHEMA.TABLE`. Leave it out if you set `sql`."""
    sql: Annotated[Text | None, Language.SQL] = None
    """A single query, in place of `table`."""
    where: Annotated[Text | None, Language.SQL] = None
    """A SQL condition that the rows must meet."""
    zero_dates_as_null: bool = False
    """Reads MySQL's and MariaDB's `0000-00-00` as NULL. Other databases have no such date."""
    job: Annotated[Name | None, Names("Job")] = None
    """An upstream job, whose [whole table](sync.md#from-another-job) is read in place of a
    database's."""

    @property
    def database(self) -> str:
        """The name of its Connection, where it is known to have one."""
        assert self.connection is not None
        return self.connection


class Incremental(Model):
    """Reads only the rows at or above the watermark, which is the greatest value loaded so far."""

    column: Annotated[Text, Names("Column")]
    """A column of the source that grows when a row is added or changed."""
    initial: Annotated[Text | None, Language.TEXT] = None
    """Where to start while there is no watermark. Default: at the first row."""
    lookback: Annotated[Text, AfterValidator(valid_lookback)] | None = None
    """How far before the watermark to start: a duration or a number. Default: 10m for times."""


class SyncJob(LoadJob):
    """Copies rows from a database or an upstream job into a table, and returns their count."""

    type: Literal["sync"]
    source: Source
    """The rows to read."""
    partition_key: Annotated[Text | None, Names("Column")] = None
    """A column of the source. The rows are read in parts, each a range of this column."""
    partitions: int | None = Field(default=None, ge=1, le=MOST_PARTITIONS)
    """How many parts to read the source in. Default: `concurrency`, or 4."""
    concurrency: int | None = Field(default=None, ge=1, le=MOST_READERS)
    """How many parts are read at once. Default: up to 4."""
    incremental: Incremental | None = None
    """Reads only what is new. It needs `mode: upsert` and `keys`."""

    @property
    def ends(self) -> dict[str, str]:
        source = self.source.connection
        return ({} if source is None else {"source": source}) | super().ends

    def check(self, checker: Checker) -> None:
        super().check(checker)
        if self.source.job:
            checker.require_table_of(("source", "job"), self.source.job, "reads")

    def _faults(self, checker: Checker) -> Iterator[Fault]:
        yield from super()._faults(checker)
        if self.source.job:
            yield from self._job_source_faults()
            return
        if self.source.connection is None:
            yield ("source",), 'needs "connection" or "job" in its source', ""
            return
        yield from self._source_faults()
        yield from self._read_faults()
        if self.partition_key and is_hive(checker.url_of(self.source.connection) or ""):
            message = 'has "partition_key", but Spark splits a Hive table by its files'
            yield ("partition_key",), message, 'Remove it, with "partitions" and "concurrency"'

    def _job_source_faults(self) -> Iterator[Fault]:
        stated = self.source.model_dump(exclude_defaults=True, exclude={"job"})
        paths: list[Path] = [("source", key) for key in stated]
        paths += [(key,) for key in OF_A_DATABASE if getattr(self, key)]
        for path in paths:
            message = f'reads the whole table of a job, so it cannot have "{path[-1]}"'
            yield path, message, "Remove it, and choose the rows in that job"

    def _source_faults(self) -> Iterator[Fault]:
        source = self.source
        if source.table is not None and source.sql is not None:
            yield ("source", "sql"), 'has both "table" and "sql" in its source', "Keep one of them"
        elif source.table is not None:
            yield from table_faults("source", source.table)
        elif not (source.sql or "").strip():
            yield ("source",), 'needs "table" or "sql" in its source', ""
        yield from condition_faults(("source", "where"), source.where)

    def _read_faults(self) -> Iterator[Fault]:
        for key, count in (("partitions", self.partitions), ("concurrency", self.concurrency)):
            if (count or 1) > 1 and not self.partition_key:
                advice = "Name the column by whose ranges the rows are split"
                yield (key,), f'has "{key}" but no "partition_key"', advice
        if self.incremental and self.mode != "upsert":
            message = 'is incremental, so it needs "mode: upsert" and "keys"'
            yield ("incremental",), message, "They make it harmless to read a row twice"
        if self.incremental and self.target.replace_where:
            message = (
                'is incremental, so "replace_where" would delete rows that it does not read again'
            )
            yield ("target", "replace_where"), message, "Keep one of them"
