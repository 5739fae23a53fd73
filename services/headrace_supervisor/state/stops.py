"""Asks attempts to stop, whether they are queued, on an executor, polled or a child run."""

from sqlalchemy import case, func, select, update

from headrace.definitions.jobs import ONLY_WAITING
from headrace.runs.events import Cancel
from headrace.runs.run import JobRecord
from headrace.runs.states import State, Stop
from headrace.runs.verdicts import verdict_on
from headrace.store.db.query import Batch, Query, any_of, given
from headrace.store.runs.commands import send_commands
from headrace.store.tables import NOW, attempts, executors
from headrace_supervisor.state.step import LockedRun, Step

KEYS = Batch("keys", attempts.c.job, attempts.c.item, attempts.c.number)
# One look-up for each key. Given a join, the planner reads all of the run's attempts for each.
_keyed = attempts.alias("keyed")
_its_id = select(_keyed.c.id).where(
    _keyed.c.run_id == given("run", attempts.c.run_id),
    *(_keyed.c[name] == KEYS.c[name] for name in KEYS.names),
)
_ids = select(_its_id.correlate(KEYS.table).scalar_subquery()).select_from(KEYS.table)
_followed = attempts.c.handle.is_not(None) | attempts.c.settle_by.is_not(None)
# Waits for an assignment that is under way, and so sees which executor has the attempt.
ASK = Query(
    update(attempts)
    .where(
        attempts.c.id == func.any(func.array(_ids.scalar_subquery())),
        attempts.c.ended_at.is_(None),
    )
    .values(
        stop=given("why", attempts.c.stop),
        stop_at=func.coalesce(attempts.c.stop_at, NOW),
        due_at=case(
            (_followed & attempts.c.executor.is_(None), NOW),
            (attempts.c.settle_by.is_not(None), attempts.c.due_at),
        ),
    )
    .returning(
        *attempts.c["id", "run_id", "job", "item", "number", "state", "type", "note"],
        *attempts.c["executor", "child_run_id", "awaits", "awaits_watch"],
    )
)
INBOXES = Query(select(executors.c.inbox).where(executors.c.id == any_of("ids", executors.c.id)))


async def cancel_attempts(step: Step, locked: LockedRun, records: list[JobRecord]) -> None:
    if records:
        keys = [(record.job, record.item, record.attempts) for record in records]
        await stop_attempts(step, locked, keys, Stop.CANCEL)


async def stop_attempts(
    step: Step, locked: LockedRun, keys: list[tuple[str, int, int]], why: Stop
) -> None:
    holders = set()
    for attempt in await ASK.all(step.db, run=locked.id, why=why, **KEYS.of(keys)):
        if (
            attempt["state"] != State.RUNNING
            or attempt["type"] in ONLY_WAITING
            or attempt["awaits"]
            or attempt["awaits_watch"]
        ):
            timeout = locked.run.plan.timeout(attempt["job"])
            waited_for = None if why is Stop.CANCEL else attempt["note"]
            step.end_attempt(attempt, verdict_on("stopped", waited_for, why, timeout))
        elif attempt["child_run_id"]:
            await send_commands(step.db, [attempt["child_run_id"]], Cancel(by=f"run {locked.id}"))
        elif attempt["executor"]:
            holders.add(attempt["executor"])
        else:
            step.loops_to_wake.add("timers")
    for (inbox,) in await INBOXES.all(step.db, ids=list(holders)) if holders else ():
        step.messages.setdefault(inbox, b"")
