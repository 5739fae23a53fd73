"""The routes that a Spark driver in a cluster, or a pod's agent, calls. A ticket is good for one.

The answer 410 tells it to exit, so no application outlives its attempt, however that ended.
"""

import hashlib
import hmac
from http import HTTPStatus
from typing import Annotated

from fastapi import Header, Path, Request, Response
from sqlalchemy import func, select

from headrace.broker.handover import CLAIM, LAUNCHER, TICKET, numbered
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Db, Query
from headrace.store.tables import handovers
from headrace_api.executors.attempts import ATTEMPT
from headrace_api.executors.handovers import as_bytes, load_handover, of_attempt, save_handover
from headrace_api.files.routes import AS_BYTES
from headrace_api.http.context import TheServices
from headrace_api.http.routing import Id, new_router
from headrace_api.permissions.route_roles import Who, needs
from headrace_api.problems import ApiError

MOST_UNREAD = 256 * 1024 * 1024
Ticket = Annotated[str, Header(alias="Headrace-Ticket", max_length=100)]
Driver = Annotated[str, Header(alias="Headrace-Driver", pattern=r"^[0-9a-f-]{36}$")]
Number = Annotated[int, Path(ge=0, lt=10**12)]

router = new_router("attempts")

UNREAD = Query(
    select(func.coalesce(func.sum(func.length(handovers.c.data)), 0)).where(
        of_attempt, handovers.c.name.startswith("output-")
    )
)


def gone() -> ApiError:
    return ApiError(HTTPStatus.GONE, "no attempt waits for this driver")


async def require_digest(db: Db, vault: Vault, attempt: int, digest: str) -> None:
    row = await ATTEMPT.first(db, attempt=attempt)
    expected = await load_handover(db, vault, attempt, TICKET)
    if not (row and row["since_end"] is None and hmac.compare_digest(expected, digest.encode())):
        raise gone()


async def require_claim(db: Db, vault: Vault, attempt: int, ticket: str, driver: str) -> None:
    await require_digest(db, vault, attempt, hashlib.sha256(ticket.encode()).hexdigest())
    claimant = (await load_handover(db, vault, attempt, CLAIM)).partition(b" ")[0]
    if not hmac.compare_digest(claimant, driver.encode()):
        raise gone()


@router.get(
    "/drivers/{attempt}/{digest}/headrace-launcher.jar",
    response_class=Response,
    responses={200: AS_BYTES},
)
@needs(Who.ANYONE)
async def read_launcher(services: TheServices, attempt: Id, digest: str) -> Response:
    """The jar that a standalone worker starts the driver from. It holds nothing of the job."""
    async with services.database.connection() as db:
        await require_digest(db, services.vault, attempt, digest)
        return as_bytes(await load_handover(db, services.vault, attempt, LAUNCHER))


@router.put("/drivers/{attempt}/claim", status_code=204)
@needs(Who.ANYONE)
async def claim_attempt(
    services: TheServices, attempt: Id, ticket: Ticket, driver: Driver, request: Request
) -> None:
    """The body is the name of the driver's working folder."""
    claim = driver.encode() + b" " + (await request.body())[:200]
    async with services.database.connection() as db:
        digest = hashlib.sha256(ticket.encode()).hexdigest()
        await require_digest(db, services.vault, attempt, digest)
        if not await save_handover(db, services.vault, attempt, CLAIM, claim):
            raise gone()


@router.get(
    "/drivers/{attempt}/parcel/{number}", response_class=Response, responses={200: AS_BYTES}
)
@needs(Who.ANYONE)
async def read_driver_parcel(
    services: TheServices, attempt: Id, number: Number, ticket: Ticket, driver: Driver
) -> Response:
    """A part of its working folder's archive. The one after the last is empty."""
    async with services.database.connection() as db:
        await require_claim(db, services.vault, attempt, ticket, driver)
        return as_bytes(
            await load_handover(db, services.vault, attempt, numbered("parcel", number))
        )


@router.put("/drivers/{attempt}/output/{number}", status_code=204)
@needs(Who.ANYONE)
async def add_driver_output(
    services: TheServices,
    attempt: Id,
    number: Number,
    ticket: Ticket,
    driver: Driver,
    request: Request,
) -> None:
    """What it has printed, for the next poll. An empty body only asks whether it is wanted."""
    chunk = await request.body()
    async with services.database.connection() as db:
        await require_claim(db, services.vault, attempt, ticket, driver)
        if not chunk:
            return
        if await UNREAD.value(db, attempt=attempt) > MOST_UNREAD:
            raise ApiError(HTTPStatus.TOO_MANY_REQUESTS, "its output waits for the next poll")
        await save_handover(db, services.vault, attempt, numbered("output", number), chunk)
