"""Raises a `recovered` alert when a step takes a workflow from failing to healthy."""

from collections import defaultdict

from sqlalchemy import Column, Integer, func, select

from headrace.runs.states import State
from headrace.store.alerts import notifiers_for
from headrace.store.db.query import Batch, Query, Row, any_of, given
from headrace.store.health import Health, deciding_run, is_replaced
from headrace.store.tables import runs
from headrace_supervisor.state.run_alerts import alert
from headrace_supervisor.state.step import LockedRun, Step

HEALTH_LOCKS = 0x4865616C  # the class of advisory locks whose key is a workflow's id

KEYS = Batch("keys", Column("key", Integer))
LOCK = Query(select(func.pg_advisory_xact_lock(HEALTH_LOCKS, KEYS.c.key)))
_workflow = given("workflow", runs.c.definition_id)
DECIDING = Query(deciding_run(_workflow))
_has_moved = runs.c.id == any_of("runs", runs.c.id)
DECIDING_WITHOUT = Query(deciding_run(_workflow, ~_has_moved))
REPLACED = Query(select(runs.c.id).where(_has_moved, is_replaced(~_has_moved)))


async def alert_on_recoveries(step: Step) -> None:
    """Call this just before the commit, so that its locks are the last that a step takes.

    Under the workflow's lock, a step sees every earlier result. So if two runs succeed at once on
    two supervisors, exactly one of them counts as the recovery.
    """
    moved: defaultdict[int, list[LockedRun]] = defaultdict(list)
    for locked in step.runs.values():
        if locked.is_real and has_new_result(locked):
            moved[locked.row["definition_id"]].append(locked)
    watched = {id_: own for id_, own in moved.items() if any(map(wants_recovery_alert, own))}
    if watched:
        await LOCK.run(step.db, **KEYS.of((key,) for key in sorted({i % 2**31 for i in watched})))
    for workflow, own in watched.items():
        if any(locked.run.state is not State.FAILED for locked in own):
            await alert_if_recovered(step, workflow, own)


def has_new_result(locked: LockedRun) -> bool:
    state = locked.run.state
    is_result = state in (State.SUCCEEDED, State.FAILED) or (
        state is State.RUNNING and locked.run.plan.continuous
    )
    return is_result and state != locked.row["state"]


def wants_recovery_alert(locked: LockedRun) -> bool:
    return bool(notifiers_for(locked.run.plan.workflow, locked.run.plan.workspace, "recovered"))


async def alert_if_recovered(step: Step, workflow: int, moved: list[LockedRun]) -> None:
    ids = [locked.id for locked in moved]
    before = await decided_before(step, workflow, moved)
    if not before or before["health"] != Health.FAILING:
        return
    now = await DECIDING.one(step.db, workflow=workflow)
    if now["health"] == Health.HEALTHY and now["id"] in ids:
        locked = step.runs[now["id"]]
        how = "is running again" if locked.run.plan.continuous else "has succeeded"
        text = (
            f"The run had failed, and now {how}."
            if before["id"] == locked.id
            else f"It {how}, after run {before['id']} had failed."
        )
        await alert(step, locked, "recovered", "recovered", text)


async def decided_before(step: Step, workflow: int, moved: list[LockedRun]) -> Row | None:
    """What `deciding_run` gave before this step. A locked run's row is still as it was then."""
    ids = [locked.id for locked in moved]
    results = await DECIDING_WITHOUT.all(step.db, workflow=workflow, runs=ids)
    results += (locked.row for locked in moved if locked.row["health"])
    last = max(results, key=lambda row: (row["counts_from"], row["result_at_or_end"]), default=None)
    if not last or not last["parent_run_id"]:
        return last
    failed = [
        row
        for row in results
        if row["parent_run_id"] == last["parent_run_id"] and row["health"] == Health.FAILING
    ]
    replaced = {row["id"] for row in await REPLACED.all(step.db, runs=ids)} if failed else set()
    return next((row for row in failed if row["id"] not in replaced), last)
