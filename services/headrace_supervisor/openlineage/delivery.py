"""The loop that posts the outbox's events, in order and at least once.

The oldest row's `due_at` is both the lease of the supervisor that sends and the pause after a
failure. No transaction is open while a request is.
"""

import time
from datetime import timedelta
from http import HTTPStatus

import httpx
import structlog
from pydantic_core import to_json
from sqlalchemy import Interval, bindparam, delete, func, select, update

from headrace.certificates import trusted_certificates
from headrace.service.loops import Wakeup, repeat
from headrace.service.settings import SupervisorSettings
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Query, Row, any_of, given
from headrace.store.health import run_is_real
from headrace.store.tables import NOW, attempts, definitions, runs, workspaces
from headrace.store.tables import openlineage_events as events
from headrace_supervisor.openlineage.events import events_of

TICK = 0.5
BATCH = 100
MOST_WAITING = 100_000
TIME_TO_ANSWER = 10.0
TIME_FOR_A_BATCH = 20.0
LEASE = timedelta(minutes=1)
LONGEST_PAUSE = 60
TRIES_OF_A_BAD_EVENT = 5
"""A server that fails on one event must not keep all later ones from being sent."""
REFUSALS = (400, 409, 413, 415, 422)
USUAL_PATH = "/api/v1/lineage"

_oldest = select(func.min(events.c.id)).correlate(None).scalar_subquery()
_newest = select(func.max(events.c.id)).correlate(None).scalar_subquery()
CLAIM = Query(
    update(events)
    .where(events.c.id == _oldest, events.c.due_at <= NOW)
    .values(due_at=NOW + LEASE)
    .returning(events.c.id)
)
TRIM = Query(delete(events).where(events.c.id <= _newest - MOST_WAITING).returning(events.c.id))
_next = select(events).order_by(events.c.id).limit(BATCH).subquery()
NEXT = Query(
    select(
        _next,
        workspaces.c.name.label("workspace"),
        *runs.c["workflow", "plan_time", "reason"],
        *attempts.c["job", "type", "error", "started_at", "queued_at"],
        run_is_real.label("is_real"),
    )
    .outerjoin(runs, runs.c.id == _next.c.run_id)
    .outerjoin(attempts, attempts.c.id == _next.c.attempt_id)
    .outerjoin(definitions, definitions.c.id == runs.c.definition_id)
    .outerjoin(workspaces, workspaces.c.id == runs.c.workspace_id)
    .order_by(_next.c.id)
)
DONE = Query(delete(events).where(events.c.id == any_of("ids", events.c.id)))
PAUSE = Query(
    update(events)
    .where(events.c.id == given("event", events.c.id))
    .values(due_at=NOW + bindparam("pause", type_=Interval), tries=events.c.tries + 1)
)

log = structlog.get_logger()


class NotSent(Exception):
    """It is to be tried again."""


class OpenLineageDelivery:
    def __init__(self, database: Database, settings: SupervisorSettings) -> None:
        assert settings.openlineage_url
        url, key = httpx.URL(str(settings.openlineage_url)), settings.openlineage_api_key
        self._database = database
        self._url = url.copy_with(path=USUAL_PATH) if url.path == "/" else url
        headers = {"Content-Type": "application/json"}
        if key:
            headers["Authorization"] = f"Bearer {key.get_secret_value()}"
        self._client = httpx.AsyncClient(
            headers=headers, timeout=TIME_TO_ANSWER, verify=trusted_certificates()
        )

    async def run(self) -> None:
        async with self._client:
            await repeat("openlineage", self._run_once, Wakeup(), OUTAGES)

    async def _run_once(self) -> float:
        async with self._database.connection() as db:
            if dropped := await TRIM.all(db):
                log.warning("too many OpenLineage events wait", dropped=len(dropped))
            rows = await NEXT.all(db) if await CLAIM.first(db) else []
        if not rows:
            return TICK
        done, failed = await self._send_some(rows)
        async with self._database.transaction() as db:
            await DONE.run(db, ids=done)
            if failed:
                pause = timedelta(seconds=min(1 << min(failed["tries"], 10), LONGEST_PAUSE))
                await PAUSE.run(db, event=failed["id"], pause=pause)
        return 0 if len(rows) == BATCH else TICK

    async def _send_some(self, rows: list[Row]) -> tuple[list[int], Row | None]:
        """The ids of those that are done, and the row at which it has failed."""
        done, until = list[int](), time.monotonic() + TIME_FOR_A_BATCH
        for row in rows:
            try:
                for event in events_of(dict(row)) if row["is_real"] else ():
                    await self._post(to_json(event), row["tries"])
            except NotSent as error:
                log.warning("OpenLineage events must wait", error=str(error))
                return done, row
            done.append(row["id"])
            if time.monotonic() > until:
                break
        return done, None

    async def _post(self, event: bytes, tries: int) -> None:
        try:
            answer = await self._client.post(self._url, content=event)
        except httpx.HTTPError as error:
            raise NotSent(f"{type(error).__name__}: {error}") from None
        status = answer.status_code
        fails_on_it = status == HTTPStatus.INTERNAL_SERVER_ERROR and tries >= TRIES_OF_A_BAD_EVENT
        if status in REFUSALS or fails_on_it:
            log.warning("an OpenLineage event was refused", status=status, answer=answer.text[:300])
        elif not answer.is_success:
            raise NotSent(f"the server answered {status} {answer.reason_phrase}")
