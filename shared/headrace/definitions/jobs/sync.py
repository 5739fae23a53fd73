"""The `sync` job."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, TypeGuard

from pydantic import (
    AfterValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.ends.database_source import READING_KEYS
from headrace.definitions.ends.once import once_faults
from headrace.definitions.ends.replication import why_not_source, why_not_target
from headrace.definitions.ends.source import Source
from headrace.definitions.fields import Language, Model, Text, parse_duration
from headrace.definitions.hints import Names
from headrace.definitions.jobs.job import Job
from headrace.definitions.jobs.load import LoadJob, is_hive
from headrace.definitions.problems import Fault, quoted
from headrace.definitions.sections.replication_slot import ReplicationSlotLimits
from headrace.sqltext.dialects import dialect_of

MOST_PARTITIONS = 256
MOST_READERS = 32
AMOUNT = re.compile(r"[0-9]{1,20}(?:\.[0-9]{1,20})?")
USE_A_VIEW = "The log has whole rows of tables. Replicate those, and make a view in the target"
NOT_REPLICATED: dict[tuple[str, ...], str] = {
    ("source", "sql"): USE_A_VIEW,
    ("source", "where"): USE_A_VIEW,
    ("source", "zero_dates_as_null"): "Remove it",
    ("target", "replace_where"): "A replica has all of its source's rows. Remove it",
    ("keys",): "The source's primary key is used. Remove it",
    ("incremental",): "The log says what is new. Remove it",
    ("allow_empty",): "A replica is emptied whenever its source is. Remove it",
    **{(key,): "Remove it" for key in ("partition_key", "partitions", "concurrency", "cluster")},
}
"""The keys that cannot go with `mode: replicate`, each with its advice."""

OWN_JOB = "Leave the table that needs it out of the patterns, and give it a job of its own"
NOT_FOR_TABLES = {
    "keys": "Each table's primary key is used. Remove it",
    "for_each": "Its tables are its items. Write a pattern for each schema",
    **dict.fromkeys(("columns", "cluster"), OWN_JOB),
}


def valid_lookback(lookback: str) -> str:
    if not AMOUNT.fullmatch(lookback):
        parse_duration(lookback)
    return lookback


class Incremental(Model):
    """Reads only the rows at or above the watermark, which is the greatest value loaded so far."""

    column: Annotated[Text, Names("Column")]
    """A column of the source that grows when a row is added or changed."""
    initial: Annotated[Text | None, Language.TEXT] = None
    """Where to start while there is no watermark. Default: at the first row."""
    lookback: Annotated[Text, AfterValidator(valid_lookback)] | None = None
    """How far before the watermark to start: a duration or a number. Default: 10m for times."""


class SyncJob(LoadJob):
    """Copies rows from a source to a target, and returns their count."""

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
    """Reads only what is new. Except with `tables`, it needs `mode: upsert` and `keys`."""

    @model_validator(mode="before")
    @classmethod
    def _with_mode_of_tables(cls, data: object) -> object:
        """Appending would add every table's rows again at each run."""
        if isinstance(data, dict) and data.get("mode") is None:
            source = data.get("source")
            if (
                source.get("tables")
                if isinstance(source, dict)
                else getattr(source, "tables", None)
            ):
                return data | {"mode": "upsert" if data.get("incremental") else "overwrite"}
        return data

    @model_serializer(mode="wrap")
    def _stating_mode_of_tables(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Even `append`, which is not their default. A return type would replace the schema."""
        body = dump(self)
        return body | {"mode": self.mode} if "source" in body and self.source.tables else body

    @property
    def has_many_tables(self) -> bool:
        return bool(self.source.tables)

    @property
    def loads_once(self) -> bool:
        return self.source.once

    @property
    def lists_items(self) -> bool:
        return self.has_many_tables and self.mode != "replicate"

    replication_slot: ReplicationSlotLimits | None = None
    """With `mode: replicate`: [limits](replication-slots.md#limits) on what it keeps in its
    source."""

    @property
    def ends(self) -> dict[str, str]:
        source = self.source.connection if self.source.part.about.is_database else None
        return ({} if source is None else {"source": source}) | super().ends

    def _faults(self, checker: Checker) -> Iterator[Fault]:
        if self.mode == "replicate" and (faults := [*self._replication_faults(checker)]):
            yield from faults
            return
        if self.replication_slot and self.mode != "replicate":
            yield ("replication_slot",), 'has "replication_slot" but no "mode: replicate"', ""
        yield from super()._faults(checker)
        yield from self.source.faults(self, checker)
        if self.source.once:
            url = checker.url_of(self.target.connection or "") or ""
            yield from once_faults(self.target, url, deletes=self.deletes, is_hive=is_hive(url))
        taken = self.source.part.about.job_keys
        if foreign := [key for key in READING_KEYS if getattr(self, key) and key not in taken]:
            yield from (((key,), self.source.cannot_have(key), "Remove it") for key in foreign)
            return
        yield from self._read_faults()
        if self.has_many_tables:
            yield from self._tables_faults(checker)
        if self.partition_key and is_hive(checker.url_of(self.source.connection or "") or ""):
            message = 'has "partition_key", but Spark splits a Hive table by its files'
            yield ("partition_key",), message, 'Remove it, with "partitions" and "concurrency"'

    def _replication_faults(self, checker: Checker) -> Iterator[Fault]:
        if self.source.kind not in ("database", "tables") or not self.target.part.about.is_database:
            message = 'has "mode: replicate", which goes from tables of Postgres into a database'
            yield ("mode",), message, "Use another mode"
            return
        stated = self.model_dump(exclude_defaults=True)
        for path, advice in NOT_REPLICATED.items():
            if path[-1] in (stated[path[0]] if path[1:] else stated):
                yield path, f'has "mode: replicate", so it cannot have "{path[-1]}"', advice
        for index, column in enumerate(self.columns):
            if column.transform is not None:
                message = 'has "mode: replicate", so it cannot have a "transform"'
                yield ("columns", index, "transform"), message, USE_A_VIEW
        for end, name in self.ends.items():
            if url := checker.url_of(name):
                dialect, has_driver = dialect_of(url), checker.has_driver(name)
                if end == "source":
                    way, why = "from", why_not_source(dialect, has_driver=has_driver)
                else:
                    follows = checker.is_continuous
                    way, why = "to", why_not_target(dialect, has_driver=has_driver, follows=follows)
                if why:
                    yield (end, "connection"), f"cannot replicate {way} {quoted(name)}: {why}", ""

    def _tables_faults(self, checker: Checker) -> Iterator[Fault]:
        start = "copies many tables, so it cannot"
        for key, advice in NOT_FOR_TABLES.items():
            if getattr(self, key) not in (None, []):
                yield (key,), f'{start} have "{key}"', advice
        for end, name in self.ends.items():
            if is_hive(checker.url_of(name) or ""):
                yield (end, "connection"), f"{start} use Hive", 'List its tables in "for_each"'
        if self.lists_items and checker.is_continuous:
            advice = 'Give the workflow a schedule, or the job "mode: replicate"'
            yield ("source", "tables"), f"{start} be in a continuous workflow", advice

    def _read_faults(self) -> Iterator[Fault]:
        for key, count in (("partitions", self.partitions), ("concurrency", self.concurrency)):
            if (count or 1) > 1 and not self.partition_key:
                advice = "Name the column by whose ranges the rows are split"
                yield (key,), f'has "{key}" but no "partition_key"', advice
        if self.incremental and self.target.file:
            message = "is incremental, so it reads some rows twice, which files would keep twice"
            yield ("incremental",), message, 'Choose the rows of each run with a date in "where"'
        elif self.incremental and self.mode != "upsert":
            message = 'is incremental, so it needs "mode: upsert" and "keys"'
            yield ("incremental",), message, "They make it harmless to read a row twice"
        if self.incremental and self.target.replace_where:
            message = (
                'is incremental, so "replace_where" would delete rows that it does not read again'
            )
            yield ("target", "replace_where"), message, "Keep one of them"


def replicates(job: Job) -> TypeGuard[SyncJob]:
    return isinstance(job, SyncJob) and job.mode == "replicate"
