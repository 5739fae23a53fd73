"""The `sync` job."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.ends.database_source import READING_KEYS
from headrace.definitions.ends.source import Source
from headrace.definitions.fields import Language, Model, Text, parse_duration
from headrace.definitions.hints import Names
from headrace.definitions.jobs.load import LoadJob, is_hive
from headrace.definitions.problems import Fault

MOST_PARTITIONS = 256
MOST_READERS = 32
AMOUNT = re.compile(r"[0-9]{1,20}(?:\.[0-9]{1,20})?")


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
    """Reads only what is new. It needs `mode: upsert` and `keys`."""

    @property
    def ends(self) -> dict[str, str]:
        source = self.source.connection if self.source.part.about.is_database else None
        return ({} if source is None else {"source": source}) | super().ends

    def _faults(self, checker: Checker) -> Iterator[Fault]:
        yield from super()._faults(checker)
        yield from self.source.faults(self, checker)
        taken = self.source.part.about.job_keys
        if foreign := [key for key in READING_KEYS if getattr(self, key) and key not in taken]:
            yield from (((key,), self.source.cannot_have(key), "Remove it") for key in foreign)
            return
        yield from self._read_faults()
        if self.partition_key and is_hive(checker.url_of(self.source.connection or "") or ""):
            message = 'has "partition_key", but Spark splits a Hive table by its files'
            yield ("partition_key",), message, 'Remove it, with "partitions" and "concurrency"'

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
