"""Stores the data that an attempt passes between its executors and its work in a cluster."""

from datetime import timedelta
from typing import Annotated

from fastapi import Path, Request, Response
from fastapi import Query as InQuery
from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Db, Query, given
from headrace.store.runs.timer_wakeups import wake_attempts, wake_timer_loop
from headrace.store.tables import attempts, handovers
from headrace_api.executors.attempts import open_attempt
from headrace_api.files.routes import AS_BYTES
from headrace_api.http.context import TheServices
from headrace_api.http.routing import new_router

NAME = r"^[a-z0-9~-]{1,64}$"
Name = Annotated[str, Path(pattern=NAME)]
Bound = Annotated[str, InQuery(pattern=NAME)]

router = new_router("attempts")

of_attempt = handovers.c.attempt_id == given("attempt", handovers.c.attempt_id)
_name = given("named", handovers.c.name)
SAVE = Query(
    insert(handovers)
    .values(
        attempt_id=given("attempt", handovers.c.attempt_id),
        name=_name,
        data=given("sealed", handovers.c.data),
    )
    .on_conflict_do_nothing()
    .returning(handovers.c.name)
)
LOAD = Query(select(handovers.c.data).where(of_attempt, handovers.c.name == _name))
DROP = Query(
    delete(handovers).where(
        of_attempt, handovers.c.name >= _name, handovers.c.name < given("before", handovers.c.name)
    )
)
POLL_NOW = Query(
    wake_attempts(
        attempts.c.id == given("attempt", attempts.c.id),
        attempts.c.handle.is_not(None),
        attempts.c.executor.is_(None),
    ).returning(wake_timer_loop)
)


async def save_handover(db: Db, vault: Vault, attempt: int, name: str, data: bytes) -> bool:
    """The first data under a name stays. Returns whether the name now holds this data."""
    sealed = vault.seal(data, "handover", attempt, name)
    is_new = await SAVE.first(db, attempt=attempt, named=name, sealed=sealed)
    return bool(is_new) or await load_handover(db, vault, attempt, name) == data


async def load_handover(db: Db, vault: Vault, attempt: int, name: str) -> bytes:
    row = await LOAD.first(db, attempt=attempt, named=name)
    return vault.open(row["data"], "handover", attempt, name) if row else b""


def as_bytes(data: bytes) -> Response:
    return Response(data, media_type="application/octet-stream")


@router.put("/attempts/{attempt}/handover/{name}")
async def put_handover(services: TheServices, attempt: int, name: Name, request: Request) -> bool:
    """Keeps the body, unless the name is taken. Whether it holds this body."""
    data = await request.body()
    async with services.database.connection() as db:
        await open_attempt(db, attempt, timedelta())
        return await save_handover(db, services.vault, attempt, name, data)


@router.get(
    "/attempts/{attempt}/handover/{name}", response_class=Response, responses={200: AS_BYTES}
)
async def read_handover(services: TheServices, attempt: int, name: Name) -> Response:
    """Empty if there is none."""
    async with services.database.connection() as db:
        await open_attempt(db, attempt, timedelta())
        return as_bytes(await load_handover(db, services.vault, attempt, name))


@router.delete("/attempts/{attempt}/handover", status_code=204)
async def drop_handovers(services: TheServices, attempt: int, first: Bound, before: Bound) -> None:
    """A range of names."""
    async with services.database.connection() as db:
        await DROP.run(db, attempt=attempt, named=first, before=before)


@router.post("/attempts/{attempt}/handover")
async def ask_for_poll(services: TheServices, attempt: int) -> bool:
    """Brings the next poll forward, as there is news for it. False while a poll is under way."""
    async with services.database.connection() as db:
        return bool(await POLL_NOW.all(db, attempt=attempt))
