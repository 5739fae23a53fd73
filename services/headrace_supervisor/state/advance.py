"""The only way to change a run: open a step, decide in it, commit, and then publish."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from typing import get_args
from uuid import UUID

import structlog
from cachetools import LRUCache
from prometheus_client import Counter

from headrace.broker.connection import BrokerConnection
from headrace.broker.topology import orders_name
from headrace.definitions.jobs import WITHOUT_RUNNER
from headrace.runs.decide import decide
from headrace.runs.events import Prepared
from headrace.runs.run import Changes
from headrace.runs.states import ENDED, State
from headrace.service.loops import Wakeup
from headrace.service.metrics import pool_labels
from headrace.store.db.database import OUTAGES, Database
from headrace.store.version_cache import VersionCache
from headrace_supervisor.state.dbt_updates import note_ended_dbt_jobs
from headrace_supervisor.state.job_conditions import prepare_job
from headrace_supervisor.state.recovery_alerts import alert_on_recoveries
from headrace_supervisor.state.related_runs import tell_parent
from headrace_supervisor.state.run_alerts import alert_on_changes
from headrace_supervisor.state.step import ITEMS_IN_A_STEP, LockedRun, LoopName, Step
from headrace_supervisor.state.stops import cancel_attempts
from headrace_supervisor.state.table_updates import note_finished_jobs, record_updates
from headrace_supervisor.state.unrecoverable_runs import abandon
from headrace_supervisor.state.wait_wakeups import wake_waits_for_jobs
from headrace_supervisor.state.watch_wakeups import wake_watches_of
from headrace_supervisor.templates.scopes import Scopes

RUNS_ENDED = Counter("headrace_runs_ended", "Runs that have ended.", ["state"])
ATTEMPTS_ENDED = Counter(
    "headrace_attempts_ended",
    "Attempts that have ended: succeeded, cancelled, or the kind of failure.",
    ["pool", "type", "outcome"],
)

CACHED_RECORDS = 300_000

log = structlog.get_logger()


class Advancer:
    def __init__(
        self,
        database: Database,
        broker: BrokerConnection,
        versions: VersionCache,
        scopes: Scopes,
        *,
        sends_openlineage: bool = False,
    ) -> None:
        self.database = database
        self.scopes = scopes
        self.wakeups: dict[LoopName, Wakeup] = {loop: Wakeup() for loop in get_args(LoopName)}
        self._broker = broker
        self._sends_openlineage = sends_openlineage
        self._counters = EndCounters()
        self._versions = versions
        self._cache: LRUCache[UUID, LockedRun] = LRUCache(CACHED_RECORDS, cache_size)

    @asynccontextmanager
    async def step(self) -> AsyncIterator[Step]:
        """A transaction whose decisions are written at its end, and published after its commit."""
        async with self.database.connection() as db:
            async with db.transaction(isolation="read_committed"):
                step = Step(db, self._versions, self._cache, self._sends_openlineage)
                yield step
                await self.carry_out(step)
                await record_updates(step)
                await alert_on_recoveries(step)
            self._cache.update(
                (id_, each) for id_, each in step.runs.items() if each.run.state not in ENDED
            )
            await self._publish(step)  # before the connection goes back, which takes a while
            self._counters.count(step)

    async def carry_out(self, step: Step) -> None:
        """Write the decisions so far, and those that follow from them, until none is left."""
        while changed := await step.write():
            for locked, changes in changed:
                await self._act_on(step, locked, changes)

    async def for_runs(
        self, ids: Collection[UUID], act: Callable[[Step, Collection[UUID]], Awaitable[None]]
    ) -> None:
        """Act on the runs in one step. If that fails, act on each alone, so one stops no other."""
        if not ids:
            return
        try:
            async with self.step() as step:
                await act(step, ids)
        except OUTAGES:
            raise
        except Exception as error:
            for run_id in ids:
                if len(ids) > 1:
                    await self.for_runs([run_id], act)
                else:
                    log.exception("gave up a run", run=str(run_id))
                    async with self.database.transaction() as db:
                        await abandon(db, self._versions, run_id, error)

    async def _act_on(self, step: Step, locked: LockedRun, changes: Changes) -> None:
        """Do what a run's written changes call for. That may lead to further decisions."""
        if changes.ended:
            await tell_parent(step.db, locked.row, locked.run.state, locked.run.reason)
            await wake_watches_of(step, locked)
        await wake_waits_for_jobs(step, locked, changes)
        await alert_on_changes(step, locked, changes)
        note_finished_jobs(step, locked, changes)
        await note_ended_dbt_jobs(step, locked, changes)
        for record in changes.queued:
            job_type = locked.run.plan.jobs[record.job].type
            if job_type in WITHOUT_RUNNER:
                step.loops_to_wake.add("timers")
            else:
                step.queues_with_work.add((record.pool, job_type))
        await cancel_attempts(step, locked, changes.stops)
        for name in changes.to_prepare:
            prepared = await prepare_job(step, locked, name, self.scopes)
            if prepared and records_changed_by(prepared, locked) > ITEMS_IN_A_STEP:
                await asyncio.to_thread(decide, locked.run, prepared)  # only this step has the run
            elif prepared:
                decide(locked.run, prepared)

    async def _publish(self, step: Step) -> None:
        for loop in step.loops_to_wake:
            self.wakeups[loop].wake()
        orders = ((orders_name(*each), b"") for each in step.queues_with_work)
        for queue, body in (*step.messages.items(), *orders):
            if not await self._broker.publish(queue, body):
                return  # the next report puts it right


def records_changed_by(prepared: Prepared, locked: LockedRun) -> int:
    """At most: a job that does not run may skip all the others."""
    plan = locked.run.plan
    skips = (prepared.error is not None or not prepared.wanted) and plan.dependants[prepared.job]
    return len(plan.jobs if skips else prepared.items or ())


def cache_size(locked: LockedRun) -> int:
    return min(len(locked.run.records) + len(locked.run.plan.jobs) + 10, CACHED_RECORDS)


class EndCounters:
    """Counts the runs and attempts that a committed step has ended."""

    def __init__(self) -> None:
        self._pool = pool_labels()
        for state in (State.SUCCEEDED, State.FAILED, State.CANCELLED):
            RUNS_ENDED.labels(state)  # a rate misses the first step of a series that was not there

    def count(self, step: Step) -> None:
        for state in step.ended_runs:
            RUNS_ENDED.labels(state).inc()
        for pool, job_type, outcome in step.ended_attempts:
            ATTEMPTS_ENDED.labels(self._pool(pool), job_type, outcome).inc()
