"""The routes that an executor calls with one attempt's token: logs, results, large payloads."""

import asyncio
from datetime import timedelta

from fastapi import Request, Response
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import delete, func, select, update

from headrace.broker.containers import Address
from headrace.definitions.jobs import WITH_SESSIONS
from headrace.results.models import LOG_HEAD, LOG_TAIL, LogChunk, Table
from headrace.runs.work_names import work_name
from headrace.store.db.query import Db, Query, Row, given, storable
from headrace.store.runs.logs_and_tables import (
    CHUNKS,
    TABLES,
    chunk_end,
    chunk_rows,
    store_chunks,
    store_tables,
)
from headrace.store.runs.timer_wakeups import wake_attempts_awaiting, wake_timer_loop
from headrace.store.tables import (
    NOW,
    among,
    attempt_is_running,
    attempt_was_given_up,
    attempts,
    logs,
    runs,
)
from headrace_api.http.context import TheServices
from headrace_api.http.routing import new_router
from headrace_api.problems import conflict, invalid, not_found

LATE_LOGS = timedelta(hours=1)

router = new_router("attempts")

ATTEMPT = Query(
    select(
        *attempts.c["run_id", "workspace_id", "parcel"],
        (NOW - attempts.c.ended_at).label("since_end"),
    ).where(attempts.c.id == given("attempt", attempts.c.id))
)
STORE_CHUNKS = Query(store_chunks)
STORE_TABLE = Query(store_tables)
_tail_start = given("tail", logs.c.start)
DROP_MIDDLE = Query(
    delete(logs).where(
        logs.c.attempt_id == given("attempt", logs.c.attempt_id),
        logs.c.stream == given("stream", logs.c.stream),
        logs.c.start.between(LOG_HEAD, _tail_start),
        chunk_end <= _tail_start,
    )
)
NOTE = Query(
    update(attempts)
    .where(attempts.c.id == given("attempt", attempts.c.id), attempts.c.settle_by.is_(None))
    .values(note=given("reason", attempts.c.note))
)
GIVEN_UP = Query(
    select(attempts.c.run_id, attempts.c.id)
    .where(
        attempts.c.workspace_id == given("workspace", attempts.c.workspace_id),
        attempts.c.ended_at > func.now() - timedelta(days=7),
        attempt_was_given_up,
        attempts.c.executor.is_not(None),
        among(attempts.c.type, *WITH_SESSIONS),
    )
    .order_by(attempts.c.ended_at.desc())
    .limit(100)
)


FIRST_IDLE_CHECK = timedelta(seconds=5)  # by then, those who waited are using it
SET_ADDRESS = Query(
    update(attempts)
    .where(
        attempts.c.id == given("attempt", attempts.c.id),
        attempt_is_running,
        attempts.c.stop.is_(None),
        runs.c.id == attempts.c.run_id,
        runs.c.workflow.startswith("container:"),
    )
    .values(address=given("at", attempts.c.address), served_at=NOW, due_at=NOW + FIRST_IDLE_CHECK)
    .returning(runs.c.definition_id)
)
WAKE_QUERIES = Query(wake_attempts_awaiting("ids").returning(wake_timer_loop))


class Wait(BaseModel):
    reason: str | None = Field(max_length=2000)


@router.post("/attempts/{attempt}/logs", status_code=204)
async def add_to_logs(services: TheServices, attempt: int, chunks: list[LogChunk]) -> None:
    rows = chunk_rows(attempt, chunks)
    async with services.database.transaction() as db:
        # An executor that was cut off may still bring the log of an attempt that was given up.
        await open_attempt(db, attempt, LATE_LOGS)
        await STORE_CHUNKS.run(db, **CHUNKS.of(rows))
        for stream, end in {stream: start + len(data) for _, stream, start, data in rows}.items():
            if end > LOG_HEAD + LOG_TAIL:
                await DROP_MIDDLE.run(db, attempt=attempt, stream=stream, tail=end - LOG_TAIL)


@router.put("/attempts/{attempt}/result", status_code=204)
async def put_result(services: TheServices, attempt: int, request: Request) -> None:
    try:
        table = await asyncio.to_thread(Table.model_validate_json, await request.body())
    except ValidationError:
        raise invalid(["the body is not a table"]) from None
    async with services.database.connection() as db:
        await open_attempt(db, attempt, timedelta())
        await STORE_TABLE.run(db, **TABLES.of([(attempt, table.model_dump_json().encode())]))


@router.put("/attempts/{attempt}/wait")
async def put_wait(services: TheServices, attempt: int, wait: Wait) -> list[str]:
    """Says what it waits for. Gives the names of the workspace's attempts that were lately given
    up, whose database sessions may be in its way."""
    async with services.database.connection() as db:
        workspace = (await open_attempt(db, attempt, timedelta()))["workspace_id"]
        await NOTE.run(db, attempt=attempt, reason=storable(wait.reason))
        rows = await GIVEN_UP.all(db, workspace=workspace) if wait.reason else []
    return [work_name(*row) for row in rows]


@router.get("/attempts/{attempt}/work")
async def read_work(services: TheServices, attempt: int) -> Response:
    async with services.database.connection() as db:
        parcel = (await open_attempt(db, attempt, timedelta()))["parcel"]
    if parcel is None:
        raise not_found(f"work to fetch for attempt {attempt}")
    return Response(services.vault.open(parcel, "parcel", attempt), media_type="application/json")


@router.put("/attempts/{attempt}/address", status_code=204)
async def put_address(services: TheServices, attempt: int, address: Address) -> None:
    """A container's own attempt says where it serves."""
    async with services.database.transaction() as db:
        await open_attempt(db, attempt, timedelta())
        served = await SET_ADDRESS.all(db, attempt=attempt, at=address.model_dump_json())
        await WAKE_QUERIES.run(db, ids=[row["definition_id"] for row in served])


async def open_attempt(db: Db, attempt: int, grace: timedelta) -> Row:
    if not (row := await ATTEMPT.first(db, attempt=attempt)):
        raise not_found(f"attempt {attempt}")
    if row["since_end"] is not None and row["since_end"] > grace:
        raise conflict("the attempt has ended")
    return row
