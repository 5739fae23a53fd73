"""Makes due the watches that a run's end concerns: its errand's, or its replication slots'."""

from sqlalchemy import select, update

from headrace.store.db.query import Query, given
from headrace.store.tables import NOW, attempts, watches
from headrace.store.watches.replication_slots import is_slot
from headrace.store.watches.watch import in_workspace, wake_watches
from headrace_supervisor.state.step import LockedRun, Step

_run = given("run", watches.c.run_id)
OF_ERRAND = Query(update(watches).where(watches.c.run_id == _run).values(due_at=NOW))
_held = watches.c.attempt_id.in_(select(attempts.c.id).where(attempts.c.run_id == _run))
OF_SLOTS = Query(wake_watches(in_workspace, is_slot, _held))


async def wake_watches_of(step: Step, locked: LockedRun) -> None:
    if locked.is_errand:
        await OF_ERRAND.run(step.db, run=locked.id)
        step.loops_to_wake.add("watches")
    elif locked.run.plan.replicating:
        await OF_SLOTS.run(step.db, run=locked.id, workspace=locked.row["workspace_id"])
