"""The loop that sends due alerts, at least once. A slow notifier holds up no other."""

import asyncio
from datetime import timedelta
from typing import NamedTuple

import structlog
from cachetools import TTLCache
from sqlalchemy import Interval, bindparam, delete, func, null, select, update

from headrace.notifications.messages import NotifyError
from headrace.notifications.sender import TIME_TO_START, Sender
from headrace.service.loops import Wakeup, repeat
from headrace.store.alerts import TEST
from headrace.store.crypto.vault import Vault
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Query, Row, given, storable
from headrace.store.tables import NOW, alerts, workspaces
from headrace.store.version_cache import VersionCache
from headrace.templates.pieces import TemplateError
from headrace_supervisor.alerts.messages import message_of, url_of
from headrace_supervisor.alerts.recoveries import what_to_do

TICK = 1.0  # nothing wakes the loop for the scheduler's alerts, or for retries
TIME_TO_SEND = 30
CLAIM = timedelta(seconds=TIME_TO_START + TIME_TO_SEND + 5)
FIRST_PAUSE = timedelta(seconds=1)
LONGEST_PAUSE = timedelta(minutes=10)
PATIENCE = timedelta(days=1)
HELD_FOR = timedelta(seconds=2)
LATEST_TEST = timedelta(minutes=2)  # by then nobody waits for it
MOST_DESTINATIONS = 12  # each that is sending has a process of 50 MB
MOST_FAILING_DESTINATIONS = 4
REMEMBERED_FAILURES = 10_000

_due = alerts.c.due_at <= func.now()
WAITING = Query(
    select(alerts.c.workspace_id, alerts.c.notifier)
    .where(_due)
    .group_by(alerts.c.workspace_id, alerts.c.notifier)
    .order_by(func.min(alerts.c.due_at))
)
_next = (
    select(alerts.c.id)
    .where(_due, *(each == given(each.name, each) for each in alerts.c["workspace_id", "notifier"]))
    .order_by(alerts.c.due_at)
    .limit(1)
    .with_for_update(skip_locked=True)
    .cte("next")
)
TAKE = Query(
    update(alerts)
    .where(alerts.c.id == _next.c.id, workspaces.c.id == alerts.c.workspace_id)
    .values(due_at=NOW + CLAIM, tries=alerts.c.tries + 1)
    .returning(
        alerts, workspaces.c.name.label("workspace"), (NOW - alerts.c.created_at).label("age")
    )
)
_this = alerts.c.id == given("alert", alerts.c.id)
SENT = Query(update(alerts).where(_this).values(due_at=null(), sent_at=NOW))
# Being held is no try, and no delay that an operator should hear of.
HOLD = Query(
    update(alerts)
    .where(_this)
    .values(due_at=NOW + HELD_FOR, created_at=NOW, tries=alerts.c.tries - 1)
)
DROP = Query(delete(alerts).where(_this))
# A supervisor that has outlived its claim must not undo what another has done since.
FAILED = Query(
    update(alerts)
    .where(_this, alerts.c.tries == given("claimed", alerts.c.tries), alerts.c.sent_at.is_(None))
    .values(due_at=NOW + bindparam("pause", type_=Interval), error=given("cause", alerts.c.error))
)

log = structlog.get_logger()


class Destination(NamedTuple):
    workspace_id: int
    notifier: str


def pause_after(tries: int, age: timedelta) -> timedelta | None:
    """How long to wait before the next try, or None to give the alert up."""
    if age >= PATIENCE:
        return None
    return FIRST_PAUSE * min(1 << (tries - 1), LONGEST_PAUSE // FIRST_PAUSE)


class Delivery:
    def __init__(
        self,
        database: Database,
        versions: VersionCache,
        vault: Vault,
        wakeup: Wakeup,
        api_url: str | None,
    ) -> None:
        self._database = database
        self._versions = versions
        self._vault = vault
        self._wakeup = wakeup
        self._api_url = api_url
        self._sender = Sender()
        self._tasks = asyncio.TaskGroup()
        self._open: set[Destination] = set()
        self._failing: TTLCache[Destination, None] = TTLCache(
            REMEMBERED_FAILURES, 2 * LONGEST_PAUSE.total_seconds()
        )
        self._one_connection = asyncio.Lock()  # the others are for runs

    async def run(self) -> None:
        async with self._sender, self._tasks:
            await repeat("delivery", self._run_once, self._wakeup, OUTAGES)

    async def _run_once(self) -> float:
        async with self._one_connection, self._database.connection() as db:
            waiting = [Destination(*row) for row in await WAITING.all(db)]
        for destination in waiting:
            if self._has_room_for(destination):
                self._open.add(destination)
                self._tasks.create_task(self._drain(destination))
        return TICK

    def _has_room_for(self, destination: Destination) -> bool:
        if destination in self._open or len(self._open) >= MOST_DESTINATIONS:
            return False
        failing = sum(each in self._failing for each in self._open)
        return destination not in self._failing or failing < MOST_FAILING_DESTINATIONS

    async def _drain(self, destination: Destination) -> None:
        try:
            while (alert := await self._take(destination)) and await self._deliver(alert):
                self._failing.pop(destination, None)
            if alert:
                self._failing[destination] = None
                await asyncio.sleep(TICK)  # so a dead notifier costs little, whatever its backlog
        except Exception as error:
            details = {"error": repr(error), "exc_info": not isinstance(error, OUTAGES)}
            log.warning("will try again", loop="delivery", **details)
        finally:
            self._open.remove(destination)

    async def _take(self, destination: Destination) -> Row | None:
        async with self._one_connection, self._database.connection() as db:
            return await TAKE.first(db, **destination._asdict())

    async def _deliver(self, alert: Row) -> bool:
        if alert["when"] == "recovered" or alert["table"]:
            async with self._one_connection, self._database.connection() as db:
                if (action := await what_to_do(db, self._versions, alert)) != "send":
                    await (HOLD if action == "hold" else DROP).run(db, alert=alert["id"])
                    return True
        failure = await self._send(alert)
        async with self._one_connection, self._database.connection() as db:
            if failure is None:
                await SENT.run(db, alert=alert["id"])
                return True
            is_final = failure.final or alert["when"] == TEST
            pause = None if is_final else pause_after(alert["tries"], alert["age"])
            cause = storable(str(failure))
            await FAILED.run(
                db, alert=alert["id"], claimed=alert["tries"], pause=pause, cause=cause
            )
        if pause is None or alert["tries"] == 1:
            named = {key: alert[key] for key in ("workspace", "workflow", "notifier")}
            log.warning("an alert must wait" if pause else "gave an alert up", **named, error=cause)
        return False

    async def _send(self, alert: Row) -> NotifyError | None:
        try:
            url = await self._url_of(alert)
            await self._sender.send(url, message_of(alert, self._api_url), TIME_TO_SEND)
        except NotifyError as error:
            return error
        except TemplateError as error:
            return NotifyError(str(error))
        except OUTAGES:
            raise
        except Exception as error:
            log.exception("cannot put an alert together")
            return NotifyError(f"{type(error).__name__}; the supervisor's log says why")
        return None

    async def _url_of(self, alert: Row) -> str:
        if alert["when"] != TEST:
            async with self._one_connection, self._database.connection() as db:
                return await url_of(db, self._versions, self._vault, alert)
        if alert["age"] > LATEST_TEST:
            raise NotifyError("the test is too old to send")
        return self._vault.open(alert["test_url"], TEST, alert["id"]).decode()
