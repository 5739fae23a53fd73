"""Publishes each real run's end to `headrace.outcomes`, at least once, and to its triggers."""

import asyncio
import json
from collections.abc import Mapping

from pydantic_core import to_json
from sqlalchemy import delete, select

from headrace.broker.connection import BrokerConnection
from headrace.broker.topology import OUTCOMES
from headrace.events.triggers import source_of_outcomes
from headrace.service.loops import Wakeup, repeat
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Query, Row, any_of
from headrace.store.health import run_is_real
from headrace.store.launch.launcher import Launcher
from headrace.store.runs.timer_wakeups import wake_attempts_awaiting
from headrace.store.tables import attempts, definitions, run_ends, runs, workspaces
from headrace.store.tables.workspace_contents import takes_outcomes
from headrace_supervisor.run_ends.traces import trace_ends
from headrace_supervisor.run_ends.triggers import offer_outcome
from headrace_supervisor.state.step import LoopName

BATCH = 500
GATHER = 0.02  # keeps this work off the path of whoever waits for the run, and makes batches
GATHER_IN_A_RUSH = 0.1
TICK = 2.0
LONGEST_KEY = 255
FACTS = ("workspace", "workflow", "version", "state", "reason", "cause", "plan_time", "started_at")

_oldest = (
    select(run_ends)
    .order_by(run_ends.c.id)
    .limit(BATCH)
    .with_for_update(skip_locked=True)
    .cte("oldest")
)
_listener = (
    select(definitions.c.id)
    .where(definitions.c.workspace_id == runs.c.workspace_id, takes_outcomes)
    .limit(1)
    .correlate(runs)
)
TAKE = Query(
    select(
        _oldest,
        workspaces.c.name.label("workspace"),
        *runs.c[
            "definition_id", "workflow", "version", "cause", "plan_time", "params", "started_at"
        ],
        *runs.c["created_at", "reopened_at", "trace", "workspace_id"],
        _listener.scalar_subquery().label("listener"),
        run_is_real.label("is_real"),
    )
    .join(runs, runs.c.id == _oldest.c.run_id)
    .outerjoin(definitions, definitions.c.id == runs.c.definition_id)
    .join(workspaces, workspaces.c.id == runs.c.workspace_id)
    .order_by(_oldest.c.id)
)
WAKE = Query(wake_attempts_awaiting("workflows").returning(attempts.c.id))
DONE = Query(delete(run_ends).where(run_ends.c.id == any_of("ids", run_ends.c.id)))


class Outbox:
    def __init__(
        self,
        database: Database,
        broker: BrokerConnection,
        launcher: Launcher,
        wakeups: Mapping[LoopName, Wakeup],
    ) -> None:
        self._database = database
        self._broker = broker
        self._launcher = launcher
        self._wakeups = wakeups

    async def run(self) -> None:
        await repeat("outbox", self._run_once, self._wakeups["outbox"], OUTAGES)

    async def _run_once(self) -> float:
        await asyncio.sleep(GATHER)
        async with self._database.transaction() as db:
            if not (ends := await TAKE.all(db)):
                return TICK
            for end in ends:
                if end["listener"] and end["is_real"]:
                    await offer_outcome(db, self._launcher, end, event_of(end))
            safe = await asyncio.gather(*map(self._announce, ends))
            done = [end for end, sent in zip(ends, safe, strict=True) if sent]
            await DONE.run(db, ids=[end["id"] for end in done])
            await trace_ends(db, done)
            woken = await WAKE.all(db, workflows=list({end["definition_id"] for end in ends}))
        if woken:
            self._wakeups["timers"].wake()
        if len(ends) == BATCH and all(safe):
            return 0
        if len(ends) > 1:
            await asyncio.sleep(GATHER_IN_A_RUSH)
        return TICK

    async def _announce(self, end: Row) -> bool:
        if not end["is_real"]:  # a trial must start nothing
            return True
        event = event_of(end)
        key, event_id = routing_key(end), str(event["id"])
        return await self._broker.announce(OUTCOMES, key, event_id, to_json(event))


def event_of(end: Row) -> dict[str, object]:
    return {
        "specversion": "1.0",
        "id": f"{end['run_id']}/{end['revision']}",
        "source": source_of_outcomes(end["workspace"]),
        "type": f"headrace.run.{end['state']}",
        "subject": end["workflow"],
        "time": end["at"],
        "datacontenttype": "application/json",
        "data": {
            "id": end["run_id"],
            **{name: end[name] for name in FACTS},
            "ended_at": end["at"],
            "params": json.loads(end["params"]),
        },
    }


def routing_key(end: Row) -> str:
    """Two long names in a script of many bytes do not fit, so the workflow's is then cut."""
    room = LONGEST_KEY - len(end["state"]) - 1
    names = f"{end['workspace']}.{end['workflow']}"
    return f"{names.encode()[:room].decode(errors='ignore')}.{end['state']}"
