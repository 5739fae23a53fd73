"""The `sync` job."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from headrace.definitions.fields import Language, Model, Text, parse_duration
from headrace.definitions.hints import Hint, Names
from headrace.definitions.jobs.load import LoadJob

MOST_PARTITIONS = 256
MOST_READERS = 32
AMOUNT = re.compile(r"[0-9]{1,20}(?:\.[0-9]{1,20})?")


def valid_lookback(lookback: str) -> str:
    if not AMOUNT.fullmatch(lookback):
        parse_duration(lookback)
    return lookback


class Source(Model):
    """The rows that a `sync` job reads."""

    connection: Annotated[Text, Language.NAME, Names("Connection")]
    """The Connection to the source database."""
    table: Annotated[Text | None, Language.TABLE, Hint.MAIN] = None
    """`TABLE` or `SCHEMA.TABLE`. Leave it out if you set `sql`."""
    sql: Annotated[Text | None, Language.SQL] = None
    """A single query, in place of `table`."""
    where: Annotated[Text | None, Language.SQL] = None
    """A SQL condition that the rows must meet."""
    zero_dates_as_null: bool = False
    """Reads MySQL's and MariaDB's `0000-00-00` as NULL. Other databases have no such date."""


class Incremental(Model):
    """Reads only the rows at or above the watermark, which is the greatest value loaded so far."""

    column: Annotated[Text, Names("Column")]
    """A column of the source that grows when a row is added or changed."""
    initial: Annotated[Text | None, Language.TEXT] = None
    """Where to start while there is no watermark. Default: at the first row."""
    lookback: Annotated[Text, AfterValidator(valid_lookback)] | None = None
    """How far before the watermark to start: a duration or a number. Default: 10m for times."""


class SyncJob(LoadJob):
    """Copies rows from one database into a table of another, and returns their count."""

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

    def connection_names(self) -> list[str]:
        return [self.source.connection, self.target.connection]
