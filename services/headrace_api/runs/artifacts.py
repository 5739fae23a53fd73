"""Lists and downloads the artifacts that an attempt kept."""

import asyncio
import io
import stat
import zipfile
from collections.abc import AsyncIterator
from datetime import datetime
from typing import IO

from fastapi import Response
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from headrace.access.roles import Role
from headrace.definitions.problems import quoted
from headrace.results.packs import Artifact, Unpacker
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import artifacts
from headrace_api.executors.kept_files import KEPT
from headrace_api.files.routes import AS_BYTES, BYTES, as_attachment
from headrace_api.files.storage import TheFileStore
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import not_found
from headrace_api.runs.attempt_lookup import AttemptNumber, ItemIndex, find_attempt
from headrace_api.runs.views import run_id_of

ZIP = "application/zip"

router = new_router("runs")

_its = select(artifacts).where(artifacts.c.attempt_id == given("attempt", artifacts.c.attempt_id))
_path = given("path", artifacts.c.path)
AFTER = Query(
    _its.where(artifacts.c.path > _path)
    .order_by(artifacts.c.path)
    .limit(given("most", artifacts.c.size))
)
NAMED = Query(_its.where(artifacts.c.path == _path))
AS_STORED = Query(_its.order_by(artifacts.c.start, artifacts.c.size))


@router.get("/runs/{run}/jobs/{job}/artifacts")
@needs(Role.VIEWER, for_one_workflow=True)
async def list_artifacts(
    caller: TheCaller,
    run: str,
    job: str,
    attempt: AttemptNumber = None,
    item: ItemIndex = None,
    limit: Limit = PAGE,
    cursor: str = "",
) -> Page[Artifact]:
    """By path. An attempt has none until it has ended."""
    async with caller.database.connection() as db:
        chosen = await find_attempt(db, caller, run_id_of(run), job, item, attempt)
        if not chosen or not chosen["ended_at"]:
            return Page(items=[])
        rows = await AFTER.all(db, attempt=chosen["id"], path=cursor, most=limit + 1)
    return page_of([Artifact(**row) for row in rows], limit, lambda artifact: artifact.path)


@router.get(
    "/runs/{run}/jobs/{job}/artifacts/{path:path}",
    response_class=Response,
    responses={200: AS_BYTES},
)
@needs(Role.VIEWER, "artifact.download", for_one_workflow=True)
async def download_artifact(
    caller: TheCaller,
    file_store: TheFileStore,
    run: str,
    job: str,
    path: str,
    attempt: AttemptNumber = None,
    item: ItemIndex = None,
) -> Response:
    async with caller.database.transaction(snapshot=True) as db:
        chosen, kept = await find_kept(db, caller, run, job, item, attempt)
        if not (row := await NAMED.first(db, attempt=chosen["id"], path=path)):
            raise not_found(f'artifact {quoted(path)} from job "{job}"')
    await file_store.require(kept["key"])
    headers = as_attachment(path.rpartition("/")[2]) | {"Content-Length": str(row["size"])}
    chunks = file_store.read(kept["key"], row["start"], row["size"])
    return StreamingResponse(chunks, headers=headers, media_type=BYTES)


@router.get(
    "/runs/{run}/jobs/{job}/artifacts.zip",
    response_class=Response,
    responses={200: {"content": {ZIP: {}}}},
)
@needs(Role.VIEWER, "artifact.download", for_one_workflow=True)
async def download_artifacts(
    caller: TheCaller,
    file_store: TheFileStore,
    run: str,
    job: str,
    attempt: AttemptNumber = None,
    item: ItemIndex = None,
) -> Response:
    """All of them, in one archive."""
    async with caller.database.transaction(snapshot=True) as db:
        chosen, kept = await find_kept(db, caller, run, job, item, attempt)
        files = [Artifact(**row) for row in await AS_STORED.all(db, attempt=chosen["id"])]
    await file_store.require(kept["key"])
    chunks = zipped(files, file_store.read(kept["key"], 0, kept["size"]), chosen["ended_at"])
    return StreamingResponse(chunks, headers=as_attachment(f"{job}.zip"), media_type=ZIP)


async def find_kept(
    db: Db, caller: Caller, run: str, job: str, item: int | None, number: int | None
) -> tuple[Row, Row]:
    """The attempt, and where its artifacts are stored."""
    chosen = await find_attempt(db, caller, run_id_of(run), job, item, number)
    if not chosen or not chosen["ended_at"]:
        raise not_found(f'artifact from job "{job}" yet')
    if not (kept := await KEPT.first(db, attempt=chosen["id"], kind="artifacts")):
        raise not_found(f'artifact from job "{job}"')
    caller.entry.detail = {"attempt": chosen["number"]} | ({} if item is None else {"item": item})
    return chosen, kept


class Outflow(io.BytesIO):
    """Holds what an archive has written until it is sent, so it cannot be gone back over."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take(self) -> bytes:
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        return data


async def zipped(
    files: list[Artifact], contents: AsyncIterator[memoryview], made: datetime
) -> AsyncIterator[bytes]:
    def create(artifact: Artifact) -> IO[bytes]:
        entry = zipfile.ZipInfo(artifact.path, made.timetuple()[:6])
        entry.external_attr = (stat.S_IFREG | (0o755 if artifact.executable else 0o644)) << 16
        entry.file_size = artifact.size
        return archive.open(entry, "w")

    outflow = Outflow()
    with zipfile.ZipFile(outflow, "w") as archive, Unpacker(files, create) as unpacker:
        async for chunk in contents:
            await asyncio.to_thread(unpacker.feed, chunk)
            yield outflow.take()
        await asyncio.to_thread(unpacker.finish)
    yield outflow.take()
