"""Takes events over HTTP, lists all that have come, and replays them."""

import uuid
from datetime import datetime
from http import HTTPStatus
from urllib.parse import unquote_to_bytes
from uuid import UUID

from fastapi import Request
from pydantic import BaseModel
from sqlalchemy import Boolean, Text, bindparam, cast, delete, func, select

from headrace.access.roles import Role
from headrace.events.parser import LARGEST_EVENT, Envelope, attributes_in
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.launch.incoming_events import (
    EventState,
    IncomingEvent,
    accept_events,
    event_key,
)
from headrace.store.tables import among, definitions, events, runs, ticks, workspaces
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Id, IdCursor, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import ApiError, not_found
from headrace_api.runs.start import IdempotencyKey

SOURCE = "headrace.api"
EVENT_BODY: dict[str, object] = {
    "requestBody": {"content": {"application/cloudevents+json": {}, "application/json": {}}}
}

router = new_router("events")

_in_workspace = events.c.workspace_id == given("workspace", events.c.workspace_id)
_this = events.c.id == given("event", events.c.id)
# One for a workspace that does not exist is kept in `default`, and is not its members' to see.
# Its envelope begins with that name, and is read as text since it may hold a NUL.
_own_name = select(workspaces.c.name).where(workspaces.c.id == events.c.workspace_id)
_visible = _in_workspace & (
    bindparam("strays", type_=Boolean)
    | (func.split_part(cast(events.c.envelope, Text), '"', 4) == _own_name.scalar_subquery())
)
ONE = Query(select(events).where(_visible, _this))
DELETE = Query(delete(events).where(_this, among(events.c.state, "rejected")))
LAST_MADE = Query(select(func.max(runs.c.created_at)).where(runs.c.id == any_of("runs", runs.c.id)))
RUNS = Query(
    select(ticks.c.cause_key, ticks.c.run_id)
    .join(definitions, definitions.c.id == ticks.c.definition_id)
    .where(
        ticks.c.cause_key == any_of("keys", ticks.c.cause_key),
        ticks.c.run_id.is_not(None),
        definitions.c.workspace_id == given("workspace", definitions.c.workspace_id),
    )
    .order_by(ticks.c.run_id)
)


class Effect(BaseModel):
    runs: list[UUID]
    """Those that it has made, now or when it came before."""
    reason: str | None


class Accepted(Effect):
    repeated: bool
    """It came before, and has made no more runs now."""


class EventView(Effect):
    id: int
    event_id: str
    source: str
    type: str
    state: EventState
    received_at: datetime


class WholeEvent(EventView):
    body: str


@router.post("/events", status_code=202, openapi_extra=EVENT_BODY)
@needs(Role.TRIGGER, "event.send")
async def post_event(
    caller: TheCaller,
    workspace: str,
    request: Request,
    type: str = "",
    idempotency_key: IdempotencyKey = None,
) -> Accepted:
    """A structured or binary CloudEvent, or any JSON with a `type` and an `Idempotency-Key`."""
    body = await request.body()
    envelope = Envelope(
        workspace=workspace,
        type=type,
        source=SOURCE,
        id=idempotency_key or str(uuid.uuid4()),
        content_type=request.headers.get("content-type", ""),
        attributes=attributes_in(
            {name: header_text(text) for name, text in request.headers.items()}
        ),
        size=len(body),
    )
    return await accept(caller, IncomingEvent(envelope, body))


@router.post("/events/{event}/replay", status_code=202)
@needs(Role.OPERATOR, "event.replay")
async def replay_event(caller: TheCaller, event: Id) -> Accepted:
    """Offers it to the workflows as they are now. None that it has started is started again."""
    async with caller.database.connection() as db:
        row = await find_event(db, caller, event)
    return await accept(
        caller,
        IncomingEvent(Envelope.model_validate_json(row["envelope"]), row["body"]),
        replaces=row,
    )


@router.get("/events")
@needs(Role.VIEWER)
async def list_events(
    caller: TheCaller,
    state: EventState | None = None,
    type: str | None = None,
    search: Search = "",
    limit: Limit = PAGE,
    cursor: IdCursor = None,
) -> Page[EventView]:
    """Newest first. `unmatched` ones started no run, and `rejected` ones were not offered.

    `search` looks at the type, the source and the id.
    """
    found = select(*(column for column in events.c if column is not events.c.body)).where(_visible)
    found = found.where(contains(search, *events.c["type", "source", "event_id"]))
    if state:
        found = found.where(among(events.c.state, state))
    if type:
        found = found.where(events.c.type == type)
    if cursor:
        found = found.where(events.c.id < cursor)
    async with caller.database.connection() as db:
        rows = await Query(found.order_by(events.c.id.desc()).limit(limit + 1)).all(
            db, workspace=caller.workspace, strays=caller.who.administrator
        )
        made = await runs_of(db, caller.workspace, [row["digest"] for row in rows])
    items = [EventView(**row, runs=made[row["digest"]]) for row in rows]
    return page_of(items, limit, lambda event: event.id)


@router.get("/events/{event}")
@needs(Role.VIEWER)
async def read_event(caller: TheCaller, event: Id) -> WholeEvent:
    async with caller.database.connection() as db:
        row = await find_event(db, caller, event)
        (made,) = (await runs_of(db, caller.workspace, [row["digest"]])).values()
    return WholeEvent(**{**row, "body": row["body"].decode(errors="replace")}, runs=made)


async def accept(caller: Caller, arrival: IncomingEvent, replaces: Row | None = None) -> Accepted:
    async with caller.change() as db:
        began = await caller.entry.write(db)
        await accept_events(db, caller.services.launcher, [arrival])
        place = (arrival.workspace, arrival.digest)
        if (
            replaces
            and arrival.workspace
            and place != (replaces["workspace_id"], replaces["digest"])
        ):
            await DELETE.run(db, event=replaces["id"])  # it now has a record of its own
        (made,) = (await runs_of(db, arrival.workspace, [arrival.digest])).values()
        last = await LAST_MADE.value(db, runs=made) if made else None
        repeated = bool(made) and (last is None or last < began)  # none: past their retention
    if arrival.state == "rejected":
        too_large = arrival.envelope.size > LARGEST_EVENT
        status = (
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE if too_large else HTTPStatus.UNPROCESSABLE_ENTITY
        )
        raise ApiError(status, f"the event is kept as rejected: {arrival.reason}")
    return Accepted(runs=made, reason=None if made else arrival.reason, repeated=repeated)


def header_text(text: str) -> str:
    """CloudEvents asks for percent-encoding, but UTF-8 is also sent as it is."""
    return unquote_to_bytes(text.encode("latin-1")).decode(errors="backslashreplace")


async def find_event(db: Db, caller: Caller, event: int) -> Row:
    if not (
        row := await ONE.first(
            db, workspace=caller.workspace, event=event, strays=caller.who.administrator
        )
    ):
        raise not_found(f"event {event}")
    return row


async def runs_of(db: Db, workspace: int | None, digests: list[str]) -> dict[str, list[UUID]]:
    made: dict[str, list[UUID]] = {event_key(digest): [] for digest in digests}
    for key, run in await RUNS.all(db, workspace=workspace, keys=list(made)):
        made[key].append(run)
    return dict(zip(digests, made.values(), strict=True))
