"""The loop for all that falls due: retries, timeouts, polls, waits and lateness.

It hands a run whose templates are slow to a second loop, so that no other run waits for them.
"""

import time
from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from sqlalchemy import any_, case, false, func, literal_column, null, select, update

from headrace.broker.messages import Outcome
from headrace.runs.decide import decide
from headrace.runs.events import RetryDue
from headrace.runs.plan import CONTAINER_TYPE
from headrace.runs.states import State, Stop
from headrace.runs.verdicts import verdict_on
from headrace.service.long_work import hurried
from headrace.service.loops import IDLE, Wakeup, repeat
from headrace.store.crypto.vault import Vault
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Batch, Query, Row, any_of, given
from headrace.store.launch.launcher import Launcher
from headrace.store.tables import (
    NOW,
    attempt_has_pending_outcome,
    attempt_is_waiting,
    attempts,
    executors,
)
from headrace.templates.limits import TakesLong
from headrace_supervisor.containers.lifecycle import ContainerLifecycle
from headrace_supervisor.jobs.registry import handlers
from headrace_supervisor.outcomes.recorder import ATTEMPT_FACTS, OutcomeRecorder
from headrace_supervisor.replication_slots.turns import check_turn
from headrace_supervisor.state.advance import Advancer
from headrace_supervisor.state.busy_rows import BusyRows, is_not_busy, lock_free_runs
from headrace_supervisor.state.job_conditions import PUT_IN_LINE
from headrace_supervisor.state.step import Step
from headrace_supervisor.state.stops import stop_attempts
from headrace_supervisor.timers.lateness import MAY_BE_LATE, check_lateness

BATCH = 200
SHARE = 50  # of a batch, for one run, whose reports wait for its lock
LONGEST_SHARE = 0.25  # in seconds, which only slow templates take
TICK = 1.0  # another supervisor may have set a timer and died
WITHOUT_EXECUTOR = timedelta(seconds=1)
ONE_TRY = timedelta(minutes=1)  # to settle, even if its time has passed in an outage

_deadline = attempts.c.started_at + attempts.c.timeout
_is_due = attempts.c.due_at <= NOW
_timers = select(
    *attempts.c["id", "run_id", "due_at"], (attempts.c.due_at - NOW).label("left")
).where(attempts.c.due_at.is_not(None))
SOONEST = Query(
    _timers.where(attempts.c.due_at < func.now() + timedelta(seconds=TICK))
    .where(is_not_busy(attempts.c.run_id))
    .order_by(attempts.c.due_at)
    .limit(BATCH)
)
LAST_DUE = Query(
    _timers.where(attempts.c.due_at <= func.now()).order_by(attempts.c.due_at.desc()).limit(BATCH)
)
TAKE = Query(
    update(attempts)
    # Worded so that no index serves it but that of the ids: another would read every timer.
    .where(attempts.c.id == any_of("ids", attempts.c.id), func.coalesce(_is_due, false()))
    .values(due_at=null())
    .returning(
        *attempts.c["id", "run_id", "job", "item", "number", "pool", "type", "stop", "timeout"],
        *attempts.c["started_at", "ended_at", "settle_by", "note", "executor", "awaits_watch"],
        (attempt_is_waiting | (attempts.c.places != literal_column("'{}'"))).label("is_limited"),
        attempt_has_pending_outcome.label("is_over"),
        (attempts.c.settle_by <= NOW).label("unsettled"),
        (_deadline <= NOW).label("overdue"),
        (NOW - attempts.c.stop_at).label("stopping_for"),
    )
)
UNFIRED = Batch("unfired", attempts.c.id, attempts.c.due_at)
GIVE_BACK = Query(
    update(attempts)
    .where(attempts.c.id == UNFIRED.c.id)
    .values(due_at=func.coalesce(attempts.c.due_at, UNFIRED.c.due_at))
)
_this = attempts.c.id == given("attempt", attempts.c.id)
START = Query(
    update(attempts)
    .where(_this)
    .values(state=State.RUNNING, started_at=NOW, due_at=NOW + attempts.c.timeout)
)
UNSTART = Query(
    update(attempts).where(_this).values(state=State.QUEUED, started_at=null(), due_at=null())
)
FOLLOWER = Query(
    select(executors.c.id, executors.c.inbox)
    .where(
        executors.c.pool == given("pool", executors.c.pool),
        given("type", attempts.c.type) == any_(executors.c.types),
        ~executors.c.gone,
        ~executors.c.draining,
    )
    .order_by(executors.c.seen_at.desc())  # the likeliest to be alive
    .limit(1)
)
ASSIGN = Query(
    update(attempts)
    .where(_this)
    .values(
        executor=given("follower", attempts.c.executor),
        due_at=case(
            (attempts.c.settle_by.is_not(None), func.greatest(attempts.c.settle_by, NOW + ONE_TRY)),
            (attempts.c.stop.is_(None), _deadline),
        ),
    )
)
PUT_OFF = Query(update(attempts).where(_this).values(due_at=NOW + WITHOUT_EXECUTOR))


class Timers:
    def __init__(
        self,
        advancer: Advancer,
        recorder: OutcomeRecorder,
        launcher: Launcher,
        vault: Vault,
        lease: timedelta,
    ) -> None:
        self._recorder = recorder
        self._containers = ContainerLifecycle(launcher, vault, lease)
        self._advancer = advancer
        self._handlers = handlers(advancer.scopes, launcher)
        self._lease = lease
        self._busy: BusyRows[UUID] = BusyRows()
        self._slow: dict[UUID, list[Row]] = {}
        """The timers that are due, by run, for the second loop."""
        self._has_slow = Wakeup()

    async def run(self) -> None:
        await repeat("timers", self._run_once, self._advancer.wakeups["timers"], OUTAGES)

    async def fire_slow_timers(self) -> None:
        await repeat("slow_timers", self._fire_slow, self._has_slow, OUTAGES)

    async def _fire_slow(self) -> float:
        if not (run := next(iter(self._slow), None)):
            return IDLE
        await self._advancer.for_runs([run], self._announce_long_lock)
        await self._fire_all(self._slow[run], at_length=True)
        del self._slow[run]
        self._advancer.wakeups["timers"].wake()
        return 0

    async def _announce_long_lock(self, step: Step, ids: Collection[UUID]) -> None:
        """Reports do not wait for a run that is in the expansion loop's line."""
        await lock_free_runs(step, ids, self._busy)
        for run in step.runs:
            await PUT_IN_LINE.run(step.db, run=run)

    async def _run_once(self) -> float:
        busy = self._busy.begin_pass() | self._slow.keys()
        async with self._advancer.database.connection() as db:
            soonest = await SOONEST.all(db, busy=list(busy))
            late = await MAY_BE_LATE.all(db, most=BATCH, busy=list(busy))
            due = [row for row in soonest if row["left"] <= timedelta()]
            last = await LAST_DUE.all(db) if len(due) == BATCH else []
        await self._advancer.for_runs([row["id"] for row in late], self._check_lateness)
        if last:
            # A run with a few timers does not wait behind those with thousands. The run that is
            # cut off here may have earlier ones, and keeps its order.
            behind = {*busy, last[-1]["run_id"], *(row["run_id"] for row in due)}
            await self._fire_all([row for row in reversed(last) if row["run_id"] not in behind])
        await self._fire_all(due)
        if len(late) == BATCH:
            return 0
        return self._busy.pause(max(soonest[0]["left"].total_seconds(), 0.001) if soonest else TICK)

    async def _check_lateness(self, step: Step, ids: Collection[UUID]) -> None:
        await lock_free_runs(step, ids, self._busy)
        await check_lateness(step)

    async def _fire_all(self, due: list[Row], *, at_length: bool = False) -> None:
        by_run, slow = defaultdict(list), set()
        for row in due:
            by_run[row["run_id"]].append(row["id"])

        async def fire(step: Step, runs: Collection[UUID]) -> None:
            await lock_free_runs(step, runs, self._busy)
            ids = [attempt for run in step.runs for attempt in by_run[run][:SHARE]]
            spent: defaultdict[UUID, float] = defaultdict(float)
            unfired = set()
            for attempt in await TAKE.all(step.db, ids=ids):
                if attempt["run_id"] in slow or spent[attempt["run_id"]] > LONGEST_SHARE:
                    unfired.add(attempt["id"])
                    continue
                began = time.monotonic()
                try:
                    await self._fire(step, attempt, at_length)
                except TakesLong:
                    slow.add(attempt["run_id"])
                    unfired.add(attempt["id"])
                    if not attempt["started_at"]:
                        await UNSTART.run(step.db, attempt=attempt["id"])
                spent[attempt["run_id"]] += time.monotonic() - began
            if unfired:
                timers = ((row["id"], row["due_at"]) for row in due if row["id"] in unfired)
                await GIVE_BACK.run(step.db, **UNFIRED.of(timers))

        await self._advancer.for_runs(by_run, fire)
        for run in slow:
            self._slow[run] = [row for row in due if row["run_id"] == run]
            self._has_slow.wake()

    async def _fire(self, step: Step, attempt: Row, at_length: bool) -> None:
        """An attempt has one timer. What it means follows from the attempt's state."""
        locked, key = (
            step.runs[attempt["run_id"]],
            (attempt["job"], attempt["item"], attempt["number"]),
        )
        handler = self._handlers.get(attempt["type"])
        if attempt["ended_at"]:
            decide(locked.run, RetryDue(*key))
        elif attempt["is_over"]:
            return  # woken in vain: only its outcome is still to be recorded
        elif attempt["settle_by"]:
            await self._assign_follow_up(step, attempt)
        elif not attempt["started_at"] and handler:
            await START.run(step.db, attempt=attempt["id"])
            with hurried(not at_length):
                await handler.start(step, attempt)
        elif not attempt["started_at"] and attempt["is_limited"]:
            return  # not even a continuous job's timeout bounds its wait for a connection
        elif not attempt["started_at"] and locked.is_errand:
            await self._hurry(step, attempt)
        elif not attempt["started_at"] or (attempt["overdue"] and not attempt["stop"]):
            await stop_attempts(step, locked, [key], Stop.TIMEOUT)
        elif handler and handler.check:
            with hurried(not at_length):
                await handler.check(step, attempt)
        elif attempt["awaits_watch"]:
            await check_turn(step, attempt)
        elif attempt["type"] == CONTAINER_TYPE:
            await self._containers.check(step, attempt)
        else:
            await self._assign_follow_up(step, attempt)

    async def _hurry(self, step: Step, attempt: Row) -> None:
        """An errand takes no slot, so it must not wait for one: followers may hold them all."""
        if await FOLLOWER.first(step.db, pool=attempt["pool"], type=attempt["type"]):
            await START.run(step.db, attempt=attempt["id"])
            await self._assign_follow_up(step, attempt)

    async def _assign_follow_up(self, step: Step, attempt: Row) -> None:
        """Assign a poll, a cancel or a settlement to any executor of its type and pool."""
        why = f"no executor for {attempt['type']} in pool {attempt['pool']}"
        follower = await FOLLOWER.first(step.db, pool=attempt["pool"], type=attempt["type"])
        if follower and not (attempt["unsettled"] and attempt["executor"]):
            await ASSIGN.run(step.db, attempt=attempt["id"], follower=follower["id"])
            step.messages.setdefault(follower["inbox"], b"")
        elif attempt["unsettled"]:
            error = attempt["note"] or f"{why} has asked the database"
            outcome = Outcome(attempt=attempt["id"], result="settled", error=error)
            await self._recorder.record(
                step, await ATTEMPT_FACTS.one(step.db, attempt=attempt["id"]), outcome
            )
        elif attempt["stop"] and attempt["stopping_for"] > self._lease and not attempt["settle_by"]:
            step.end_attempt(
                attempt, verdict_on("lost", why, Stop(attempt["stop"]), attempt["timeout"])
            )
        else:
            await PUT_OFF.run(step.db, attempt=attempt["id"])
