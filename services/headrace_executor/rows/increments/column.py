"""The interface through which an incremental load asks a source about its incremental column."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple, TypedDict

Holds = Literal["whole", "decimal", "float", "zoned", "naive", "date", "text", "anything"]
Notes = dict[str, Any]
"""What a run leaves for the next one, beside the watermark."""


class PriorState(TypedDict):
    """What the job's keys and its last run say, before the source is asked."""

    mark: str | None
    notes: Notes
    why: str
    """Where the watermark comes from, or why there is none."""
    initial: str | None
    lookback: str | None
    """`lookback` as the job writes it."""
    seconds: int
    """`lookback` as a duration."""
    every_column: bool
    """The job lists no `columns`, so it loads those that the source gains too."""
    carried: Notes
    """What goes into the new notes as it is."""


class IncrementError(Exception):
    """The job's `incremental` does not fit its source."""


class IncrementalColumn(ABC):
    """A `condition` is SQL that narrows the source's rows."""

    name: str
    sql: str
    holds: Holds
    length: str
    """SQL for the count of its characters, but for spaces at its end, which may be padding."""
    checksum: str
    """SQL for a number that stands for its value, and whose sum is exact."""

    @abstractmethod
    def quoted(self, text: str) -> str: ...

    @abstractmethod
    async def checked(self, mark: str, what: str) -> str:
        """The mark as a value of the column. A time with a zone is in UTC."""

    @abstractmethod
    def at_least(self, mark: str) -> str: ...

    @abstractmethod
    async def greatest(self, condition: str) -> str | None:
        """The greatest value, but never infinity, after which no row would be read again."""

    @abstractmethod
    async def ask(self, selected: str, condition: str) -> Sequence[str | None]:
        """One row of aggregates."""

    def written_since(self, moment: str) -> str:
        """A condition for times that are kept as text. It allows a `T` in place of the space."""
        day, wall = self.quoted(moment[:10]), self.quoted(moment[:19].replace("T", " "))
        later = f"{self.sql} > {day} AND replace({self.sql}, 'T', ' ') >= {wall}"
        return f"({self.sql} = {day} OR ({later}))"

    async def digests(self, ids: Sequence[str]) -> dict[str, dict[str, str]]:
        """For each of these rows that exists, a digest of each column. Only where it is the key."""
        return {}

    async def least(self) -> str | None:
        """The least value, if the column is the load's key."""
        return None

    async def clocks(self) -> list[datetime]:
        """The source's time in UTC, and then in any zone of its own."""
        return [utc_now()]

    async def open_transactions(self, known: Collection[str]) -> dict[str, str]:
        """The transactions that could yet commit a value behind the watermark, described."""
        return {}


class PreviousWindow(NamedTuple):
    """The rows that the watermark was taken from, if the job's `where` has moved since."""

    where: str
    column: IncrementalColumn


def utc_now() -> datetime:
    """The time to the millisecond, which every database reads."""
    return datetime.fromisoformat("1970-01-01") + timedelta(milliseconds=time.time_ns() // 10**6)
