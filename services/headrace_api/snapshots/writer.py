"""Stores the snapshots that an apply has brought.

New contents are joined into packs, so that 5,000 files take a few writes to the file store. A
listing is cut into parts that are stored as contents too, so that a change stores little of it.
"""

import asyncio
import hashlib
import zlib
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from headrace.snapshots import Listing, SnapshotFile, listing_json
from headrace.store.db.database import Database
from headrace.store.db.query import Batch, Query, given
from headrace.store.tables import snapshot_contents, snapshot_packs, snapshots
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.files.storage import Blob
from headrace_api.files.versions import FileWriter
from headrace_api.problems import invalid
from headrace_api.snapshots.reader import (
    Piece,
    Place,
    Sent,
    SnapshotReader,
    require_placed,
    stored_places,
)

FILES_IN_A_PART = 128  # on average
# A pack goes only when none of it is used, so a large file shares none.
LARGEST_SHARED = 1024 * 1024
LARGEST_PACK = 8 * 1024 * 1024

_of_pack = snapshot_packs.c["workspace_id", "key", "size", "sha256"]
ADD_PACK = Query(
    insert(snapshot_packs)
    .values({each: given(each.name, each) for each in _of_pack})
    .returning(snapshot_packs.c.id)
)
NEW = Batch("new", *snapshot_contents.c)
ADD_CONTENTS = Query(insert(snapshot_contents).from_select(NEW.names, select(NEW.table)))
ADD_SNAPSHOT = Query(
    insert(snapshots)
    .values({each: given(each.name, each) for each in snapshots.c})
    .on_conflict_do_nothing()
)


class Pack(NamedTuple):
    blob: Blob
    places: dict[str, tuple[int, int]]
    """The start and the size of each content."""


class SnapshotWriter:
    def __init__(self, reader: SnapshotReader, sent: Sent, digests: Collection[str]) -> None:
        """Of what was sent, it takes only the snapshots with these digests."""
        self._reader = reader
        self._sent = sent
        self.listings = {each: sent.listings[each] for each in digests if each in sent.listings}
        self.files = [file for listing in self.listings.values() for file in listing]
        self.sent_files = [*{f.sha256: f for f in self.files if f.sha256 in sent.places}.values()]
        self._parts: dict[str, dict[str, bytes]] = {}
        self._packs: list[Pack] = []

    async def check_hashes(self) -> None:
        digest = hashlib.sha256()

        def check(pieces: list[Piece]) -> None:
            nonlocal digest
            for file, offset, data in pieces:
                digest = digest if offset else hashlib.sha256()
                digest.update(data)
                if offset + len(data) >= file.size and digest.hexdigest() != file.sha256:
                    raise invalid([f'what was sent for "{file.path}" has another SHA-256'])

        async for pieces in self._reader.read(self.sent_files):
            await asyncio.to_thread(check, pieces)

    async def put(self, database: Database, workspace: int, file_writer: FileWriter) -> None:
        """Before the transaction, which so holds the workspace's lock for no upload."""
        if not self.listings:
            return
        self._parts = {digest: parts_of(listing) for digest, listing in self.listings.items()}
        texts = {sha256: text for parts in self._parts.values() for sha256, text in parts.items()}
        parts = [SnapshotFile("", sha256, len(text), False) for sha256, text in texts.items()]
        wanted = {each.sha256: each for each in (*self.sent_files, *parts)}
        async with database.connection() as db:
            stored = await stored_places(db, workspace, wanted)
        for files in packed(each for each in wanted.values() if each.sha256 not in stored):
            places: dict[str, tuple[int, int]] = {}
            blob = await file_writer.put_stream(self._joined(files, texts, places))
            self._packs.append(Pack(blob, places))

    async def _joined(
        self, files: list[SnapshotFile], texts: dict[str, bytes], places: dict[str, tuple[int, int]]
    ) -> AsyncIterator[bytes]:
        """Notes in `places` where each content comes to lie."""
        end = 0

        def join(pieces: list[Piece]) -> bytes:
            nonlocal end
            for file, _, data in pieces:
                places.setdefault(file.sha256, (end, file.size))
                end += len(data)
            return b"".join(each.data for each in pieces)

        yield join([Piece(each, 0, texts[each.sha256]) for each in files if each.sha256 in texts])
        async for pieces in self._reader.read([each for each in files if each.sha256 not in texts]):
            yield join(pieces)

    async def record(self, store: DefinitionStore, *, dry_run: bool) -> None:
        """Under the workspace's lock, which retention takes too: what is found here stays."""
        if not self.listings:
            return
        db, workspace = store.db, store.workspace
        hashes = {each.sha256 for each in self.files}.union(*self._parts.values())
        places = await stored_places(db, workspace, hashes)
        if dry_run:
            require_placed(self.files, self._sent.places | places)
            return
        for blob, held in self._packs:
            if new := held.keys() - places.keys():  # unless another apply was quicker
                pack = await ADD_PACK.value(db, workspace_id=workspace, **blob._asdict())
                places |= {each: Place(pack, *held[each]) for each in new}
                rows = ((workspace, each, *places[each]) for each in new)
                await ADD_CONTENTS.run(db, **NEW.of(rows))
        for digest, listing in self.listings.items():
            parts = self._parts[digest]
            own = [
                SnapshotFile("its listing", key, len(text), False) for key, text in parts.items()
            ]
            require_placed(files := [*listing, *own], places)
            packs = {places[each.sha256].pack for each in files}
            await ADD_SNAPSHOT.run(
                db, workspace_id=workspace, digest=digest, parts=list(parts), packs=sorted(packs)
            )


def parts_of(listing: Listing) -> dict[str, bytes]:
    """In order, by hash. Paths decide where a part ends, so a new file moves no other end."""
    ends = [
        index
        for index, file in enumerate(listing, 1)
        if zlib.crc32(file.path.encode()) % FILES_IN_A_PART == 0 or index == len(listing)
    ]
    texts = (listing_json(listing[start:end])[1:-1] for start, end in pairwise([0, *ends]))
    return {hashlib.sha256(text).hexdigest(): text for text in texts}


def packed(files: Iterable[SnapshotFile]) -> Iterator[list[SnapshotFile]]:
    shared, size = list[SnapshotFile](), 0
    for file in files:
        if file.size > LARGEST_SHARED:
            yield [file]
            continue
        if size + file.size > LARGEST_PACK:
            yield shared
            shared, size = [], 0
        shared.append(file)
        size += file.size
    if shared:
        yield shared
