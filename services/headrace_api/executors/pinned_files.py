"""Serves files to an attempt, in the versions that its run pinned when it first read them."""

from datetime import datetime, timedelta

from fastapi import Response
from pydantic import BaseModel
from sqlalchemy import exists, func, select
from sqlalchemy.dialects.postgresql import insert

from headrace.broker.messages import PinnedFile
from headrace.definitions.file_patterns import FilePattern, pattern_fault
from headrace.definitions.kinds.file import composed
from headrace.store.db.query import Batch, Db, Query, Row, any_of, given
from headrace.store.files import in_workspace, is_asked, is_present, stored_name
from headrace.store.tables import file_pins, file_versions, files
from headrace_api.executors.attempts import open_attempt
from headrace_api.files.routes import AS_BYTES, download
from headrace_api.files.storage import TheFileStore
from headrace_api.files.versions import newest, versions
from headrace_api.http.context import TheServices
from headrace_api.http.routing import Id, new_router
from headrace_api.problems import invalid, not_found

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
_begins = func.starts_with(files.c.name, given("start", files.c.name))
BEGINNING = Query(newest.where(_begins))
PINNED_BEGINNING = Query(_pinned.where(_begins))
BEGINNING_TO_PIN = Query(
    select(files.c.name, files.c.version_id)
    .where(in_workspace, _begins, is_present)
    .order_by(files.c.name)
    .with_for_update(read=True)
)
_is_pinned = exists().where(
    file_pins.c.run_id == _run, file_pins.c.file_version_id == file_versions.c.id
)
LISTED_VERSION = Query(
    versions.where(
        in_workspace,
        file_versions.c.id == given("version", file_versions.c.id),
        ~file_versions.c.deleted | _is_pinned,
    )
)


class Listing(BaseModel):
    pattern: str
    pin: bool = False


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


@router.post("/attempts/{attempt}/file-listings")
async def list_matching_files(
    services: TheServices, attempt: int, listing: Listing
) -> list[tuple[str, int, datetime, str, int]]:
    """The name, size, time, SHA-256 and version's id of each."""
    if fault := pattern_fault(listing.pattern):
        raise invalid([f"pattern: {fault}"])
    pattern = FilePattern(composed(listing.pattern))
    async with services.database.transaction() as db:
        row = await open_attempt(db, attempt, timedelta())
        if listing.pin:
            found = await BY_ID.all(db, ids=await pin_matches(db, row, pattern))
        else:
            found = await BEGINNING.all(db, workspace=row["workspace_id"], start=pattern.start)
    # Markers come along, so that the log can name them.
    lenient = FilePattern(pattern.text, with_hidden=True)
    return [
        (each["name"], each["size"], each["created_at"], each["sha256"], each["id"])
        for each in found
        if lenient.matches(each["name"])
    ]


@router.get(
    "/attempts/{attempt}/listed-files/{version}", response_class=Response, responses={200: AS_BYTES}
)
async def read_listed_file(
    services: TheServices, file_store: TheFileStore, attempt: int, version: Id
) -> Response:
    async with services.database.connection() as db:
        its = await open_attempt(db, attempt, timedelta())
        row = await LISTED_VERSION.first(
            db, workspace=its["workspace_id"], run=its["run_id"], version=version
        )
    if not row:
        raise not_found("such version of a file")
    return await download(file_store, row)


async def pin_matches(db: Db, attempt: Row, pattern: FilePattern) -> list[int]:
    """A pattern keeps its files, as a group does."""
    run, lenient = attempt["run_id"], FilePattern(pattern.text, with_hidden=True)
    await LOCK.run(db, key=run.int % 2**63)
    earlier = await PINNED_BEGINNING.all(db, run=run, start=pattern.start)
    earlier = [row for row in earlier if lenient.matches(row["name"])]
    if same := [row["id"] for row in earlier if row["asked"] == pattern.text]:
        return same
    current = await BEGINNING_TO_PIN.all(db, workspace=attempt["workspace_id"], start=pattern.start)
    chosen = {row["name"]: row["version_id"] for row in current if lenient.matches(row["name"])}
    chosen |= {row["name"]: row["id"] for row in earlier}
    if any(map(pattern.matches, chosen)):  # or a retry could never find a file that comes late
        await PIN.run(db, **NEW.of((run, pattern.text, version) for version in chosen.values()))
    return list(chosen.values())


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
