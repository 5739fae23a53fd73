"""Reads a workspace's snapshots, and the contents that a request has brought along."""

import asyncio
import os
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import select

from headrace.snapshots import Listing, SnapshotFile, parse_listing
from headrace.store.db.database import Database
from headrace.store.db.query import Db, Query, any_of, given
from headrace.store.tables import snapshot_contents, snapshot_packs, snapshots
from headrace_api.files.storage import FileStore
from headrace_api.problems import conflict, invalid, not_found

LARGEST_READ = 4 * 1024 * 1024
READS_AT_ONCE = 4

_workspace = given("workspace", snapshots.c.workspace_id)
PARTS = Query(
    select(snapshots.c.parts).where(
        snapshots.c.workspace_id == _workspace,
        snapshots.c.digest == given("digest", snapshots.c.digest),
    )
)
STORED = Query(
    select(*snapshot_contents.c["sha256", "pack_id", "start", "size"]).where(
        snapshot_contents.c.workspace_id == _workspace,
        snapshot_contents.c.sha256 == any_of("hashes", snapshot_contents.c.sha256),
    )
)
KEYS = Query(
    select(*snapshot_packs.c["id", "key"]).where(
        snapshot_packs.c.id == any_of("ids", snapshot_packs.c.id)
    )
)
IN_THE_REQUEST = 0


class Place(NamedTuple):
    pack: int
    start: int
    size: int


class Piece(NamedTuple):
    """A file's content, or up to LARGEST_READ of it. Those of one file come one after another."""

    file: SnapshotFile
    offset: int
    data: bytes


class Slice(NamedTuple):
    file: SnapshotFile
    offset: int
    start: int
    end: int


@dataclass(slots=True)
class Sent:
    """What an apply has brought. Its hashes are only claims until they have been checked."""

    listings: dict[str, Listing] = field(default_factory=dict)
    """By digest."""
    places: dict[str, Place] = field(default_factory=dict)
    descriptor: int = -1
    """Of the file that holds the request's body."""


async def stored_places(db: Db, workspace: int, hashes: Iterable[str]) -> dict[str, Place]:
    rows = await STORED.all(db, workspace=workspace, hashes=list(hashes))
    return {sha256: Place(pack, start, size) for sha256, pack, start, size in rows}


def require_placed(files: Iterable[SnapshotFile], places: Mapping[str, Place]) -> None:
    for file in files:
        if not (place := places.get(file.sha256)):
            raise conflict(f'the content of "{file.path}" is neither stored nor sent; apply again')
        if place.size != file.size:
            raise invalid([f'the listing gives "{file.path}" another size than its content has'])


class SnapshotReader:
    """It takes connections of its own, so it is used outside any transaction."""

    def __init__(
        self, database: Database, file_store: FileStore, workspace: int, sent: Sent | None = None
    ) -> None:
        self._database = database
        self._file_store = file_store
        self._workspace = workspace
        self._sent = sent or Sent()

    async def listing(self, digest: str) -> Listing:
        if digest in self._sent.listings:
            return self._sent.listings[digest]
        async with self._database.connection() as db:
            if (hashes := await PARTS.value(db, workspace=self._workspace, digest=digest)) is None:
                raise not_found(f"snapshot {digest}")
            places = await stored_places(db, self._workspace, hashes)
        parts = [SnapshotFile(each, each, places[each].size, False) for each in places]
        texts = await self.whole(parts)
        rows = b",".join(texts[each] for each in hashes)
        return await asyncio.to_thread(parse_listing, b"[" + rows + b"]")

    async def whole(self, files: Collection[SnapshotFile]) -> dict[str, bytes]:
        """By hash. The caller sees to it that they are small."""
        distinct = {each.sha256: each for each in files}
        texts = dict.fromkeys(distinct, b"")
        async for pieces in self.read(distinct.values()):
            for piece in pieces:
                texts[piece.file.sha256] += piece.data
        return texts

    async def read(self, files: Collection[SnapshotFile]) -> AsyncIterator[list[Piece]]:
        """In the order in which they are stored, so that one read serves many."""
        places, keys = await self._locate(files)
        reads = list(planned_reads(files, places))
        for first in range(0, len(reads), READS_AT_ONCE):
            batch = reads[first : first + READS_AT_ONCE]
            for pieces in await asyncio.gather(
                *(self._read(keys.get(pack), slices) for pack, slices in batch)
            ):
                yield pieces

    async def _locate(
        self, files: Collection[SnapshotFile]
    ) -> tuple[dict[str, Place], dict[int, str]]:
        places, keys = {}, {}
        if unsent := {each.sha256 for each in files} - self._sent.places.keys():
            async with self._database.transaction(snapshot=True) as db:
                places = await stored_places(db, self._workspace, unsent)
                packs = await KEYS.all(db, ids=list({each.pack for each in places.values()}))
                keys = {row["id"]: row["key"] for row in packs}
        places |= self._sent.places
        require_placed(files, places)
        return places, keys

    async def _read(self, key: str | None, slices: list[Slice]) -> list[Piece]:
        start = min(each.start for each in slices)
        size = max(each.end for each in slices) - start
        if not size:
            data = b""
        elif key:
            data = b"".join([each async for each in self._file_store.read(key, start, size)])
        else:
            data = await asyncio.to_thread(os.pread, self._sent.descriptor, size, start)
        return [
            Piece(each.file, each.offset, data[each.start - start : each.end - start])
            for each in slices
        ]


def planned_reads(
    files: Iterable[SnapshotFile], places: Mapping[str, Place]
) -> Iterator[tuple[int, list[Slice]]]:
    """Each has its pack, and neither spans nor gives more than LARGEST_READ."""
    pack, slices, total = IN_THE_REQUEST, list[Slice](), 0
    for file in sorted(files, key=lambda each: places[each.sha256]):
        place = places[file.sha256]
        for offset in range(0, place.size or 1, LARGEST_READ):
            start, size = place.start + offset, min(LARGEST_READ, place.size - offset)
            spanned = start + size - slices[0].start if slices else 0
            goes_on = place.pack == pack and bool(slices) and start >= slices[0].start
            if slices and not (goes_on and max(spanned, total + size) <= LARGEST_READ):
                yield pack, slices
                slices, total = [], 0
            slices.append(Slice(file, offset, start, start + size))
            pack, total = place.pack, total + size
    if slices:
        yield pack, slices
