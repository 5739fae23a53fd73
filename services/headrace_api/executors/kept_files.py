"""Stores an attempt's artifacts and its frame, which stream through to the file store."""

from collections.abc import AsyncIterator, Sequence
from datetime import timedelta
from http import HTTPStatus
from itertools import accumulate
from typing import Annotated, Literal

from fastapi import Header, Request
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from headrace.results import packs
from headrace.results.packs import LARGEST_KEPT, LONGEST_LISTING, MOST_ARTIFACTS, Artifact
from headrace.store.db.query import Batch, Query, given
from headrace.store.tables import artifacts, attempt_files
from headrace_api.executors.attempts import open_attempt
from headrace_api.files.routes import AS_BYTES
from headrace_api.files.storage import FileStore, TheFileStore
from headrace_api.files.versions import open_file_writer
from headrace_api.http.context import Services, TheServices
from headrace_api.http.routing import new_router
from headrace_api.problems import ApiError, invalid

Kind = Literal["artifacts", "frame"]

router = new_router("attempts")

# An upload whose answer was lost is sent again. The first stays.
RECORD = Query(
    insert(attempt_files)
    .values({each: given(each.name, each) for each in attempt_files.c})
    .on_conflict_do_nothing()
    .returning(attempt_files.c.key)
)
LISTED = Batch("listed", *artifacts.c)
LIST = Query(insert(artifacts).from_select(LISTED.names, select(LISTED.table)))
KEPT = Query(
    select(attempt_files).where(
        attempt_files.c.attempt_id == given("attempt", attempt_files.c.attempt_id),
        attempt_files.c.kind == given("kind", attempt_files.c.kind),
    )
)


@router.put(
    "/attempts/{attempt}/artifacts", status_code=204, openapi_extra={"requestBody": AS_BYTES}
)
async def put_artifacts(
    services: TheServices, file_store: TheFileStore, attempt: int, request: Request
) -> None:
    """The body is a line of JSON that lists the files, and then their bytes."""
    try:
        listing, contents = await packs.opened(request.stream(), LONGEST_LISTING)
    except ValueError:
        raise invalid(["the body does not start with a list of files"]) from None
    paths = {file.path for file in listing.files}
    if not 0 < len(paths) == len(listing.files) <= MOST_ARTIFACTS:
        raise invalid([f"an attempt keeps 1 to {MOST_ARTIFACTS:,} artifacts, each of them once"])
    if fault := next(filter(None, map(packs.path_fault, paths)), None):
        raise invalid([f"an artifact's path {fault}"])
    await keep(services, file_store, attempt, "artifacts", contents, listing.size, listing.files)


@router.put("/attempts/{attempt}/frame", status_code=204, openapi_extra={"requestBody": AS_BYTES})
async def put_frame(
    services: TheServices,
    file_store: TheFileStore,
    attempt: int,
    request: Request,
    content_length: Annotated[int, Header(include_in_schema=False)] = 0,
) -> None:
    """The body is a Parquet file."""
    await keep(services, file_store, attempt, "frame", request.stream(), content_length)


async def keep(
    services: Services,
    file_store: FileStore,
    attempt: int,
    kind: Kind,
    chunks: AsyncIterator[bytes],
    size: int,
    files: Sequence[Artifact] = (),
) -> None:
    if size > LARGEST_KEPT:
        raise invalid([f"an attempt's {kind} may have {LARGEST_KEPT >> 30} GiB"])
    async with services.database.connection() as db:
        await open_attempt(db, attempt, timedelta())
    async with open_file_writer(services, file_store) as file_writer:
        try:
            blob = await file_writer.put_stream(packs.batched(chunks))
        except ApiError as error:
            # Not as an outage, during which the executor would send it all again and again.
            if error.status_code == HTTPStatus.SERVICE_UNAVAILABLE:
                raise ApiError(HTTPStatus.INSUFFICIENT_STORAGE, error.detail) from None
            raise
        if blob.size != size:
            raise invalid([f"{blob.size:,} bytes came, and {size:,} were announced"])
        starts = accumulate((file.size for file in files), initial=0)
        rows = [
            (attempt, file.path, start, file.size, file.executable)
            for file, start in zip(files, starts, strict=False)
        ]
        async with services.database.transaction() as db:
            await open_attempt(db, attempt, timedelta())
            if await RECORD.first(db, attempt_id=attempt, kind=kind, **blob._asdict()) and rows:
                await LIST.run(db, **LISTED.of(rows))
