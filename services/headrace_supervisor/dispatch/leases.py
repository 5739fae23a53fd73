"""Finds the executors that have been silent for a whole lease, and records their attempts as lost.

Supervisors send themselves a lease ping, which takes the same way as a report: through the broker
into Postgres. Silence counts only while pings arrive. So an outage of the broker, the database or
the supervisors is never mistaken for an executor's death.

An executor keeps working as long as the broker takes its reports. If pings arrive and its reports
do not, it is warned. It then stops the attempts that would be retried, before they count as lost.
"""

from collections.abc import Collection
from datetime import timedelta
from functools import partial
from uuid import UUID

import structlog
from sqlalchemy import Interval, bindparam, case, delete, exists, func, select, true, update

from headrace.broker.connection import BrokerConnection
from headrace.broker.messages import Outcome, Reply
from headrace.broker.topology import REPORTS
from headrace.definitions.fields import format_duration
from headrace.service.loops import Wakeup, repeat
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import NOW, attempt_is_running, attempts, executors, installation
from headrace_supervisor.dispatch.held_attempts import HELD
from headrace_supervisor.outcomes.recorder import OutcomeRecorder
from headrace_supervisor.state.advance import Advancer
from headrace_supervisor.state.step import Step

PINGS_IN_A_LEASE = 8
LONGEST_PAUSE = 2.0
REMEMBERED = timedelta(days=1)

_lease = bindparam("lease", type_=Interval)
_unbroken = installation.c.probed_at > NOW - bindparam("gap", type_=Interval)
# The columns `probed_since` and `probed_at` hold the latest unbroken series of lease pings.
RECORD_PING = Query(
    update(installation).values(
        probed_since=case((_unbroken, installation.c.probed_since), else_=NOW), probed_at=NOW
    )
)
_lease_ago = installation.c.probed_at - _lease
_silent = (installation.c.probed_since <= _lease_ago) & (executors.c.seen_at < _lease_ago)
_holds_work = exists().where(attempts.c.executor == executors.c.id, attempt_is_running)
_lost = (
    select(executors.c.id, executors.c.host, executors.c.gone)
    .join(installation, true())
    .where(case((executors.c.gone, _holds_work), else_=_silent))
)
LOST = Query(_lost)
STILL_LOST = Query(
    _lost.where(executors.c.id == given("id", executors.c.id)).with_for_update(
        of=executors, skip_locked=True
    )
)
_unheard_for = installation.c.probed_at - func.greatest(
    executors.c.seen_at, installation.c.probed_since
)
UNHEARD = Query(
    select(executors.c.inbox, _unheard_for)
    .join(installation, true())
    .where(~executors.c.gone, _unheard_for > bindparam("longer", type_=Interval), _holds_work)
)
GIVE_UP = Query(
    update(executors)
    .where(executors.c.id == given("lost", executors.c.id))
    .values(gone=true(), turns=executors.c.turns + 1)
)
FORGET = Query(
    delete(executors).where(executors.c.gone, executors.c.seen_at < NOW - REMEMBERED, ~_holds_work)
)

log = structlog.get_logger()


async def record_ping(db: Db, lease: timedelta, *, afresh: bool) -> None:
    """Note that a lease ping has arrived.

    `afresh` says that a report could not be stored since the last ping. Its sender was not silent,
    so all silence counts again from now.
    """
    await RECORD_PING.run(db, gap=timedelta() if afresh else lease / 3)


class Leases:
    def __init__(
        self,
        advancer: Advancer,
        recorder: OutcomeRecorder,
        broker: BrokerConnection,
        lease: timedelta,
    ) -> None:
        self._advancer = advancer
        self._recorder = recorder
        self._broker = broker
        self._lease = lease

    async def run(self) -> None:
        await repeat("leases", self._run_once, Wakeup(), OUTAGES)

    async def _run_once(self) -> float:
        async with self._advancer.database.connection() as db:
            unheard = await UNHEARD.all(db, longer=self._lease / 3)
            await FORGET.run(db)
            lost = {
                executor: {row["run_id"] for row in await HELD.all(db, holder=executor)}
                for executor, *_ in await LOST.all(db, lease=self._lease)
            }
        if all([await self._warn(*row) for row in unheard]):
            await self._broker.publish(REPORTS)  # an empty message is the lease ping
        for executor, runs in lost.items():
            if runs:
                await self._advancer.for_runs(runs, partial(self._give_up, executor))
            else:
                async with self._advancer.step() as step:
                    await self._give_up(executor, step, runs)
        return min(self._lease.total_seconds() / PINGS_IN_A_LEASE, LONGEST_PAUSE)

    async def _warn(self, inbox: str, silence: timedelta) -> bool:
        lease, seconds = self._lease.total_seconds(), silence.total_seconds()
        warning = Reply(number=0, lease=lease, unheard_for=seconds)
        return await self._broker.publish(inbox, warning.model_dump_json().encode())

    async def _give_up(self, executor: str, step: Step, runs: Collection[UUID]) -> None:
        if not (row := await STILL_LOST.first(step.db, id=executor, lease=self._lease)):
            return
        await GIVE_UP.run(step.db, lost=executor)
        # Places may be reserved for attempts that only this executor would take.
        step.loops_to_wake.add("connections")
        await step.lock(runs)
        silence = "has gone" if row["gone"] else f"was silent for {format_duration(self._lease)}"
        error = f"its executor on {row['host']} {silence}"
        log.warning("an executor is lost", executor=executor, host=row["host"], runs=len(runs))
        for attempt in await HELD.all(step.db, holder=executor):
            if attempt["run_id"] in step.runs:
                outcome = Outcome(attempt=attempt["id"], result="lost", error=error)
                await self._recorder.record(step, attempt, outcome)
