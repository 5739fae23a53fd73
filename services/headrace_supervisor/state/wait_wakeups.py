"""Wakes the `wait` jobs that need a job which has just ended."""

from headrace.runs.run import WHOLE, Changes
from headrace.store.db.query import Query, any_of, given
from headrace.store.runs.timer_wakeups import wake_attempts
from headrace.store.tables import attempts
from headrace_supervisor.state.step import LockedRun, Step

WAKE = Query(
    wake_attempts(
        attempts.c.awaits == given("workflow", attempts.c.awaits),
        attempts.c.awaits.is_not(None),
        attempts.c.awaits_job == any_of("names", attempts.c.awaits_job),
    ).returning(attempts.c.id)
)


async def wake_waits_for_jobs(step: Step, locked: LockedRun, changes: Changes) -> None:
    """Whether any waits came with the run's lock, so most steps ask nothing here."""
    if not locked.row["job_waiter"]:
        return
    ended = [each.job for each in changes.records.values() if each.item == WHOLE and each.ended]
    if ended and await WAKE.all(step.db, workflow=locked.row["definition_id"], names=ended):
        step.loops_to_wake.add("timers")
