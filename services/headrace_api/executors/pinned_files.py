"""Serves files to an attempt, in the versions that its run pinned when it first read them."""

from datetime import timedelta

from fastapi import Response
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from headrace.broker.messages import PinnedFile
from headrace.store.db.query import Batch, Db, Query, Row, any_of, given
from headrace.store.files import in_workspace, is_asked, is_present, stored_name
from headrace.store.tables import file_pins, file_versions, files
from headrace_api.executors.attempts import open_attempt
from headrace_api.files.routes import AS_BYTES, download
from headrace_api.files.storage import TheFileStore
from headrace_api.files.versions import versions
from headrace_api.http.context import TheServices
from headrace_api.http.routing import Id, new_router
from headrace_api.problems import not_found

router = new_router("attempts")

_run = given("run", file_pins.c.run_id)
LOCK = Query(select(func.pg_advisory_xact_lock(given("key", files.c.id))))
_pinned = (
    versions.add_columns(file_pins.c.asked)
    .join(file_pins, file_pins.c.file_version_id == file_versions.c.id)
    .where(file_pins.c.run_id == _run)
)
PINNED = Query(_pinned.where(is_asked))
PINNED_VERSION = Query(_pinned.where(file_versions.c.id == given("version", file_versions.c.id)))
# Locked, so that a deletion comes wholly before the pin or after it.
CURRENT = Query(
    select(files.c.name, files.c.version_id)
    .where(in_workspace, is_asked, is_present)
    .order_by(files.c.name)
    .with_for_update(read=True)
)
NEW = Batch("new", *file_pins.c)
PIN = Query(insert(file_pins).from_select(NEW.names, select(NEW.table)))
BY_ID = Query(
    versions.where(file_versions.c.id == any_of("ids", file_versions.c.id)).order_by(files.c.name)
)


@router.post("/attempts/{attempt}/files")
async def pin_files(services: TheServices, attempt: int, name: str) -> list[PinnedFile]:
    """The file of that name or the files of that group, and none if there is neither."""
    async with services.database.transaction() as db:
        row = await open_attempt(db, attempt, timedelta())
        ids = await pin(db, row, await stored_name(db, row["workspace_id"], name))
        return [PinnedFile(**row) for row in await BY_ID.all(db, ids=ids)]


@router.get(
    "/attempts/{attempt}/files/{version}", response_class=Response, responses={200: AS_BYTES}
)
async def read_pinned_file(
    services: TheServices, file_store: TheFileStore, attempt: int, version: Id
) -> Response:
    async with services.database.connection() as db:
        run = (await open_attempt(db, attempt, timedelta()))["run_id"]
        row = await PINNED_VERSION.first(db, run=run, version=version)
    if not row:
        raise not_found("such file among those that the run has pinned")
    return await download(file_store, row)


async def pin(db: Db, attempt: Row, asked: str) -> list[int]:
    """A group keeps its members, and a file has one version whether read alone or in its group."""
    run = attempt["run_id"]
    await LOCK.run(db, key=run.int % 2**63)
    earlier = await PINNED.all(db, run=run, asked=asked)
    if same := [row["id"] for row in earlier if row["asked"] == asked]:
        return same
    current = await CURRENT.all(db, workspace=attempt["workspace_id"], asked=asked)
    chosen = {row["name"]: row["version_id"] for row in current}
    chosen |= {row["name"]: row["id"] for row in earlier}
    await PIN.run(db, **NEW.of((run, asked, version) for version in chosen.values()))
    return list(chosen.values())
