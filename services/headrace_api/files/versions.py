"""Records new versions of files and deletes files. The caller holds the workspace's lock."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import IO

import orjson
from sqlalchemy import delete, exists, null, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.definitions.kinds.file import group_of
from headrace.events.parser import Envelope, printable
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Query, Row, any_of, given
from headrace.store.files import ANY_FILE, WAKE_WAITING, in_group, in_workspace, is_present
from headrace.store.launch.incoming_events import IncomingEvent, accept_events
from headrace.store.tables import (
    attempt_files,
    attempts,
    file_pins,
    file_versions,
    files,
    snapshot_packs,
    workspaces,
)
from headrace.store.watches.files import WAKE_FOR_UPLOAD
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.files.storage import Blob, FileStore, new_key
from headrace_api.files.sweeper import LONGEST_UPLOAD, Sweeper, mark_for_sweep
from headrace_api.http.context import Services
from headrace_api.problems import conflict

UPLOADED = "headrace.file.uploaded"
SOURCE = "headrace.files"

versions = select(
    files.c.name,
    files.c.source,
    file_versions.c.number.label("version"),
    *file_versions.c["id", "file_id", "size", "sha256", "key", "created_by", "created_at"],
).join_from(files, file_versions, file_versions.c.file_id == files.c.id)
newest = versions.where(in_workspace, file_versions.c.id == files.c.version_id)
NEWEST = Query(newest.where(files.c.name == given("name", files.c.name)))
IS_GROUP = Query(select(exists().where(in_workspace, in_group, is_present)))
WORKSPACE_NAME = Query(
    select(workspaces.c.name).where(workspaces.c.id == given("workspace", workspaces.c.id))
)
CLAIM = Query(
    insert(files)
    .values(
        workspace_id=given("workspace", files.c.workspace_id),
        name=given("named", files.c.name),
        last_number=1,
    )
    .on_conflict_do_update(
        index_elements=["workspace_id", "name"], set_={"last_number": files.c.last_number + 1}
    )
    .returning(files.c.id, files.c.last_number)
)
_stated = file_versions.c["file_id", "number", "size", "sha256", "key", "created_by"]
ADD_VERSION = Query(
    insert(file_versions)
    .values({each: given(each.name, each) for each in _stated})
    .returning(file_versions.c.id)
)
SET_CURRENT = Query(
    update(files)
    .where(files.c.id == given("file", files.c.id))
    .values(version_id=given("version", files.c.version_id))
)
_these = any_of("ids", files.c.id)
REMOVE = Query(update(files).where(files.c.id == _these).values(version_id=null(), source=null()))
HIDE = Query(update(file_versions).where(file_versions.c.file_id == _these).values(deleted=True))
_its_own = (file_versions.c.file_id == files.c.id, in_workspace)
_pinned = exists().where(file_pins.c.file_version_id == file_versions.c.id)
PURGE = Query(
    delete(file_versions)
    .where(*_its_own, file_versions.c.deleted, ~_pinned)
    .returning(file_versions.c.key)
)
KEYS = Query(select(file_versions.c.key).where(*_its_own))
KEYS_OF_SNAPSHOTS = Query(
    select(snapshot_packs.c.key).where(
        snapshot_packs.c.workspace_id == given("workspace", snapshot_packs.c.workspace_id)
    )
)
KEYS_OF_ATTEMPTS = Query(
    select(attempt_files.c.key)
    .join_from(attempt_files, attempts)
    .where(attempts.c.workspace_id == given("workspace", attempts.c.workspace_id))
)


class FileWriter:
    def __init__(self, services: Services, file_store: FileStore) -> None:
        self._services = services
        self._file_store = file_store
        self.maybe_unused: list[str] = []
        """The keys of bytes that may have no version once the transaction has ended."""

    async def put(self, file: IO[bytes]) -> Blob:
        return await self._file_store.put(await self._noted_key(), file)

    async def put_stream(self, chunks: AsyncIterable[bytes]) -> Blob:
        return await self._file_store.put_stream(await self._noted_key(), chunks)

    async def _noted_key(self) -> str:
        self.maybe_unused.append(key := new_key())
        async with self._services.database.connection() as db:  # in case this api is killed
            await mark_for_sweep(db, [key], LONGEST_UPLOAD)
        return key

    async def add_version(self, store: DefinitionStore, name: str, blob: Blob, by: str) -> int:
        db, workspace, group = store.db, store.workspace, group_of(name)
        file_id, number = await CLAIM.one(db, workspace=workspace, named=name)
        added = await ADD_VERSION.value(
            db, file_id=file_id, number=number, created_by=by, **blob._asdict()
        )
        await SET_CURRENT.run(db, file=file_id, version=added)
        await WAKE_WAITING.run(db, workspace=workspace, names=[name, group or name, ANY_FILE])
        await WAKE_FOR_UPLOAD.run(db, workspace=workspace)
        body = orjson.dumps({"name": name, "group": group, "version": number, "size": blob.size})
        envelope = Envelope(
            workspace=await WORKSPACE_NAME.value(db, workspace=workspace),
            type=UPLOADED,
            source=SOURCE,
            id=f"{printable(name)}@{number}",
            size=len(body),
        )
        await accept_events(db, self._services.launcher, [IncomingEvent(envelope, body)])
        return int(number)

    async def remove(self, store: DefinitionStore, file_ids: list[int]) -> None:
        """Versions that runs have pinned stay, for those runs alone."""
        await REMOVE.run(store.db, ids=file_ids)  # waits for whoever is pinning one
        await HIDE.run(store.db, ids=file_ids)
        await self._mark_for_sweep(store, PURGE)

    async def mark_all_for_sweep(self, store: DefinitionStore) -> None:
        await self._mark_for_sweep(store, KEYS)
        await self._mark_for_sweep(store, KEYS_OF_ATTEMPTS)
        await self._mark_for_sweep(store, KEYS_OF_SNAPSHOTS)

    async def _mark_for_sweep(self, store: DefinitionStore, query: Query) -> None:
        keys = [row["key"] for row in await query.all(store.db, workspace=store.workspace)]
        await mark_for_sweep(store.db, keys)
        self.maybe_unused += keys

    async def sweep_unused(self) -> None:
        if self.maybe_unused:
            await Sweeper(self._services.database, self._file_store).sweep(self.maybe_unused)


@asynccontextmanager
async def open_file_writer(services: Services, file_store: FileStore) -> AsyncIterator[FileWriter]:
    """Goes around a transaction, and then deletes the bytes that it left without a version."""
    file_writer = FileWriter(services, file_store)
    try:
        yield file_writer
    except (*OUTAGES, asyncio.CancelledError):
        file_writer.maybe_unused.clear()  # the commit may yet succeed
        raise
    finally:
        with suppress(*OUTAGES):
            await file_writer.sweep_unused()


async def newest_of(store: DefinitionStore, name: str) -> Row | None:
    return await NEWEST.first(store.db, workspace=store.workspace, name=name)


async def require_free(store: DefinitionStore, name: str) -> None:
    """A job's `files` names a file or a group, so no name is both."""
    if group := group_of(name):
        if await newest_of(store, group):
            raise conflict(f'"{group}" is a file, so it cannot be a group too')
    elif await IS_GROUP.value(store.db, workspace=store.workspace, asked=name):
        raise conflict(f'"{name}" is a group, so it cannot be a file too')
