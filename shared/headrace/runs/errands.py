"""Errands: what the supervisor asks of an executor outside any workflow's run, and the answers."""

import hashlib
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter


class FindFiles(BaseModel):
    """For a `wait` job. The answer is `FoundFiles`."""

    kind: Literal["find_files"] = "find_files"
    path: str
    agency: str | None = None


class FoundFiles(BaseModel):
    paths: list[str]
    """Those that are complete. Only the first, if `is_cut`."""
    is_cut: bool = False
    unfinished: int = 0


class FindArrivals(BaseModel):
    """For a trigger. The answer is `Arrivals`."""

    kind: Literal["find_arrivals"] = "find_arrivals"
    path: str
    agency: str | None = None
    checksum: int
    """The XOR of the marks of the files that were there at the last look."""
    old_before: datetime | None = None
    """In the first look: a file from before then starts no run."""


class Arrival(BaseModel):
    path: str
    size: int
    modified: datetime
    version: str

    @property
    def mark(self) -> int:
        return mark_of(self.path, self.version, self.modified)


class SeenMarks(BaseModel):
    """What a trigger remembers. An executor fetches it only if the checksum differs."""

    present: list[int] = []
    gone: list[int] = []


class Arrivals(BaseModel):
    """How a listing differs from what the trigger remembers, as far as that fits in a message."""

    new: list[Arrival] = []
    """The oldest first."""
    old: list[int] = []
    """The marks of files that start no run: they are from before the trigger, or are back."""
    gone: list[int] = []
    has_more_new: bool = False
    has_more_marks: bool = False
    pending: int = 0
    """The XOR of the marks of all new files, also those left out or still being written."""


class TendSlot(BaseModel):
    """Reads a replication slot, after dropping it if asked. The answer is `SlotReading`."""

    kind: Literal["tend_slot"] = "tend_slot"
    name: str
    drop: bool = False
    may_withdraw: bool = False
    """Whether a table that has lost its key is taken out of the publication."""


class SlotReading(BaseModel):
    """Positions are bytes from the start of the source's log."""

    exists: bool
    is_published: bool
    """Its publication is there, and the connection's user may drop it."""
    position: int
    confirmed: int | None = None
    retained_from: int | None = None
    is_lost: bool = False
    """The source has removed log that it needs."""


Errand = Annotated[FindFiles | FindArrivals | TendSlot, Field(discriminator="kind")]
ERRAND: TypeAdapter[Errand] = TypeAdapter(Errand)
SLOT_SOURCE = "source"
"""The key of a replication slot's connection, in the work of its errand."""


def mark_of(path: str, version: str, modified: datetime) -> int:
    """63 bits that stand for one version of a file. The same bytes, written again, get another."""
    text = f"{path}\0{version}\0{modified.timestamp()}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()) >> 1
