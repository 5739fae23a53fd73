"""Serves an attempt the artifacts and the whole tables of the jobs upstream of it, in its own run.

A job gives only what its last attempt kept, and only if that succeeded.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from datetime import timedelta
from itertools import groupby
from typing import Annotated, NamedTuple
from uuid import UUID

import fastapi
from fastapi import Response
from fastapi.responses import StreamingResponse
from sqlalchemy import and_, select

from headrace.results.models import FRAME_OF, PARQUET
from headrace.results.packs import MOST_UPSTREAM_ARTIFACTS, Artifact, Listing
from headrace.runs.plan import Plan, reachable
from headrace.runs.run import WHOLE
from headrace.runs.states import ENDED, State
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.runs.logs_and_tables import TABLE_OF
from headrace.store.tables import among, artifacts, attempt_files, attempts, jobs, runs
from headrace_api.executors.artifact_precedence import Clash, Offer, title_of, winners
from headrace_api.executors.attempts import open_attempt
from headrace_api.executors.kept_files import KEPT
from headrace_api.files.routes import AS_BYTES, BYTES
from headrace_api.files.storage import FileStore, TheFileStore
from headrace_api.http.context import Services, TheServices
from headrace_api.http.routing import new_router
from headrace_api.problems import conflict, not_found

CHECKED_AT_ONCE = 32
LAST_ITEM = 2**31 - 1

router = new_router("attempts")

READER = Query(
    select(attempts.c.job, *runs.c["id", "version_id", "pins"])
    .join_from(attempts, runs)
    .where(attempts.c.id == given("attempt", attempts.c.id))
)
_is_last = and_(
    *(attempts.c[name] == jobs.c[name] for name in ("run_id", "job", "item")),
    attempts.c.number == jobs.c.attempts,
    jobs.c.tries > 0,
)
_has_succeeded = among(attempts.c.state, State.SUCCEEDED) & among(jobs.c.state, State.SUCCEEDED)
_parts = (
    select(*jobs.c["job", "item", "state", "mark", "items"], attempts.c.id.label("attempt"))
    .outerjoin_from(jobs, attempts, _is_last & _has_succeeded)
    .where(jobs.c.run_id == given("run", jobs.c.run_id), jobs.c.job == any_of("names", jobs.c.job))
    .order_by(jobs.c.job, jobs.c.item)
)
PARTS = Query(_parts)
SOME_PARTS = Query(_parts.where(jobs.c.item == any_of("items", jobs.c.item)))
ARTIFACTS = Query(
    select(
        artifacts.c.attempt_id,
        artifacts.c.path,
        attempt_files.c.key,
        *artifacts.c["start", "size", "executable"],
    )
    .join_from(artifacts, attempt_files, attempt_files.c.attempt_id == artifacts.c.attempt_id)
    .where(
        among(attempt_files.c.kind, "artifacts"),
        artifacts.c.attempt_id == any_of("attempts", artifacts.c.attempt_id),
    )
    .limit(MOST_UPSTREAM_ARTIFACTS + 1)
)


class Reader(NamedTuple):
    run: UUID
    plan: Plan
    upstream: set[str]
    """The jobs that it has waited for, however far back."""
    left_out: set[str]
    """Those upstream of it in the workflow, which a run of only some jobs does not wait for."""


@router.get(
    "/attempts/{attempt}/upstream/artifacts", response_class=Response, responses={200: AS_BYTES}
)
async def read_upstream_artifacts(
    services: TheServices, file_store: TheFileStore, attempt: int
) -> Response:
    """A line of JSON that lists the files, and then their bytes."""
    async with services.database.transaction(snapshot=True) as db:
        reader = await reader_of(db, services, attempt)
        offers, notes = await offers_to(db, reader)
    try:
        chosen = await asyncio.to_thread(winners, offers, reader.plan.upstream)
    except Clash as clash:
        raise conflict(str(clash)) from None
    chosen.sort(key=lambda offer: (offer.key, offer.start, offer.size))
    files = [Artifact(path=o.path, size=o.size, executable=o.executable) for o in chosen]
    listing = Listing(files=files, notes=[*origins(chosen), *notes])
    await require_stored(file_store, list({offer.key for offer in chosen}))

    async def pack() -> AsyncIterator[bytes | memoryview]:
        yield line
        for key, start, size in ranges_of(chosen):
            async for chunk in file_store.read(key, start, size):
                yield chunk

    line = listing.line()
    headers = {"Content-Length": str(len(line) + listing.size)}
    return StreamingResponse(pack(), headers=headers, media_type=BYTES)


@router.get("/attempts/{attempt}/upstream/jobs/{job}/items")
async def count_upstream_items(services: TheServices, attempt: int, job: str) -> int | None:
    """Null for a job without `for_each`."""
    async with services.database.transaction(snapshot=True) as db:
        count: int | None = (await succeeded(db, services, attempt, job, WHOLE))["items"]
    return count


@router.get(
    "/attempts/{attempt}/upstream/jobs/{job}/table",
    response_class=Response,
    responses={200: {"content": {PARQUET: {}, "application/json": {}}}},
)
async def read_upstream_table(
    services: TheServices,
    file_store: TheFileStore,
    attempt: int,
    job: str,
    item: Annotated[int, fastapi.Query(ge=WHOLE, le=LAST_ITEM)] = WHOLE,
) -> Response:
    """Its frame or, if it has none, its table as JSON."""
    async with services.database.transaction(snapshot=True) as db:
        source = (await succeeded(db, services, attempt, job, item))["attempt"]
        frame = await KEPT.first(db, attempt=source, kind="frame")
        table = None if frame else await TABLE_OF.value(db, attempt=source)
    if frame:
        await require_stored(file_store, [frame["key"]])
        chunks = file_store.read(frame["key"], 0, frame["size"])
        headers = {"Content-Length": str(frame["size"]), FRAME_OF: str(source)}
        return StreamingResponse(chunks, headers=headers, media_type=PARQUET)
    if table is None:
        raise conflict(f"{title_of(job, item)} returned no table")
    return Response(table, media_type="application/json")


async def reader_of(db: Db, services: Services, attempt: int) -> Reader:
    await open_attempt(db, attempt, timedelta())
    name, run, version, pins = await READER.one(db, attempt=attempt)
    plan = await services.versions.plan(db, version, pins)
    upstream = reachable(plan.upstream, [name])
    written = reachable({job.name: job.after for job in plan.workflow.jobs}, [name])
    return Reader(run, plan, upstream, written - upstream)


async def succeeded(db: Db, services: Services, attempt: int, job: str, item: int) -> Row:
    """The upstream job or its item, whose table is asked for."""
    reader = await reader_of(db, services, attempt)
    if job in reader.left_out:
        raise conflict(f'this run has only some of the jobs, and does not wait for job "{job}"')
    if job not in reader.upstream:
        raise not_found(f'job "{job}" upstream of this one')
    parts = await SOME_PARTS.all(db, run=reader.run, names=[job], items=[WHOLE, item])
    whole = ended(job, parts)
    if item != WHOLE and (item >= (whole["items"] or 0) or parts[-1]["item"] != item):
        raise not_found(f'item {item} of job "{job}"')
    for part in parts:
        if not has_succeeded(part):
            raise conflict(f"{why_nothing(part)}, so it has no table")
    return parts[-1]


async def offers_to(db: Db, reader: Reader) -> tuple[list[Offer], list[str]]:
    """Every upstream artifact, and a note on each job that should have kept some and has not."""
    keepers = reader.plan.artifact_keepers
    names = [name for name in keepers if name in reader.upstream]
    notes = [
        f'No artifacts from job "{name}": this run has only some of the jobs.'
        for name in keepers
        if name in reader.left_out
    ]
    by_job = defaultdict(list)
    for part in await PARTS.all(db, run=reader.run, names=names):
        by_job[part["job"]].append(part)
    sources: dict[int, tuple[str, int]] = {}
    for name in names:
        whole = ended(name, by_job[name])
        is_withdrawn = whole["mark"] not in (None, State.SUCCEEDED)
        is_single = whole["items"] is None or is_withdrawn
        parts = [whole] if is_single else by_job[name][1 : whole["items"] + 1]
        sources |= {part["attempt"]: (name, part["item"]) for part in parts if part["attempt"]}
        if lacking := [part for part in parts if not part["attempt"]]:
            more = f", nor from {len(lacking) - 1:,} more of its items" * (len(lacking) > 1)
            notes.append(f"No artifacts, since {why_nothing(lacking[0])}{more}.")
    rows = await ARTIFACTS.all(db, attempts=list(sources))
    if len(rows) > MOST_UPSTREAM_ARTIFACTS:
        raise conflict(
            f"the jobs upstream have kept more than {MOST_UPSTREAM_ARTIFACTS:,} artifacts, which "
            "is the limit. Put many small files into one archive"
        )
    for source in sources.keys() - {row["attempt_id"] for row in rows}:
        title = title_of(*sources[source])
        raise conflict(f'{title} ran in a version without "artifacts". Rerun that job too')
    rows.sort(key=lambda row: row["attempt_id"])
    return [Offer(*sources[source], *rest) for source, *rest in rows], notes


def ended(job: str, parts: list[Row]) -> Row:
    """The job's own record. It may be at work again, by a rerun that left out the jobs between."""
    if not parts or parts[0]["state"] not in ENDED:
        raise conflict(f'job "{job}" has not ended. Rerun this job once it has')
    return parts[0]


def has_succeeded(part: Row) -> bool:
    return bool(part["attempt"] or (part["items"] is not None and part["state"] == State.SUCCEEDED))


def why_nothing(part: Row) -> str:
    ending = "failed" if part["state"] == State.FAILED else f"was {part['state']}"
    return f"{title_of(part['job'], part['item'])} " + (
        f"was marked {part['mark']} by hand" if part["mark"] else ending
    )


def origins(chosen: list[Offer]) -> Iterable[str]:
    for job, its in groupby(sorted(chosen), key=lambda offer: offer.job):
        offers = list(its)
        more = f" and {len(offers) - 1:,} more" * (len(offers) > 1)
        size = sum(offer.size for offer in offers)
        yield f'Artifacts from job "{job}": {offers[0].path}{more} ({size:,} bytes).'


def ranges_of(chosen: list[Offer]) -> list[tuple[str, int, int]]:
    """Files that follow each other in the store are read in one go."""
    ranges: list[tuple[str, int, int]] = []
    for offer in chosen:
        key, start, size = ranges[-1] if ranges else ("", 0, 0)
        if (key, start + size) == (offer.key, offer.start):
            ranges[-1] = key, start, size + offer.size
        else:
            ranges.append((offer.key, offer.start, offer.size))
    return ranges


async def require_stored(file_store: FileStore, keys: list[str]) -> None:
    """An answer that breaks off midway looks like an outage, and would be asked for without end."""
    for first in range(0, len(keys), CHECKED_AT_ONCE):
        await asyncio.gather(*map(file_store.require, keys[first : first + CHECKED_AT_ONCE]))
