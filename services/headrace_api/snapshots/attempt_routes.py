"""Serves an attempt the snapshot that its job starts in, and no other."""

from datetime import timedelta

from fastapi import Response
from sqlalchemy import select

from headrace.snapshots import Listing, listing_json
from headrace.store.db.query import Query, given
from headrace.store.tables import attempts, runs
from headrace_api.executors.attempts import open_attempt
from headrace_api.files.storage import FileStore, TheFileStore
from headrace_api.http.context import Services, TheServices
from headrace_api.http.routing import new_router
from headrace_api.problems import not_found
from headrace_api.snapshots.reader import Piece, SnapshotReader
from headrace_api.snapshots.routes import DOWNLOAD, Hash, streamed

router = new_router("attempts")

JOB = Query(
    select(attempts.c.job, *runs.c["version_id", "pins"])
    .join_from(attempts, runs)
    .where(attempts.c.id == given("attempt", attempts.c.id))
)


@router.get("/attempts/{attempt}/snapshot")
async def read_attempt_snapshot(
    services: TheServices, file_store: TheFileStore, attempt: int
) -> Response:
    """An array of `[path, SHA-256, size, executable]`."""
    _, files = await snapshot_of(services, file_store, attempt)
    return Response(listing_json(files), media_type="application/json")


@router.post("/attempts/{attempt}/snapshot/contents", **DOWNLOAD)
async def read_attempt_contents(
    services: TheServices, file_store: TheFileStore, attempt: int, hashes: list[Hash]
) -> Response:
    """Each content once, in any order: the 64 characters of its SHA-256, and then its bytes."""
    reader, files = await snapshot_of(services, file_store, attempt)
    by_hash = {each.sha256: each for each in files}
    if foreign := set(hashes) - by_hash.keys():
        raise not_found(f"content {min(foreign)} in this attempt's snapshot")
    return await streamed(reader, [by_hash[each] for each in set(hashes)], after_its_hash)


def after_its_hash(piece: Piece) -> bytes:
    return piece.data if piece.offset else piece.file.sha256.encode() + piece.data


async def snapshot_of(
    services: Services, file_store: FileStore, attempt: int
) -> tuple[SnapshotReader, Listing]:
    async with services.database.connection() as db:
        workspace = (await open_attempt(db, attempt, timedelta()))["workspace_id"]
        job, version_id, pins = await JOB.one(db, attempt=attempt)
        plan = await services.versions.plan(db, version_id, pins)
    if not (digest := plan.snapshot(job)):
        raise not_found(f"snapshot for attempt {attempt}")
    reader = SnapshotReader(services.database, file_store, workspace)
    return reader, await reader.listing(digest)
