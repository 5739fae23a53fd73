"""Has a step taken a workflow's health from failing to healthy?"""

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
    """The last thing before the commit, so that these locks are the last that a step takes.

    Under its workflow's lock a step sees each result that came before its own. So of two runs that
    succeed at the same moment, on two supervisors, one is the recovery.
    """
    moved: defaultdict[int, list[LockedRun]] = defaultdict(list)
    for held in step.held.values():
        if held.is_real and has_new_result(held):
            moved[held.row["definition_id"]].append(held)
    watched = {id_: own for id_, own in moved.items() if any(map(tells_of_recovery, own))}
    if watched:
        await LOCK.run(step.db, **KEYS.of((key,) for key in sorted({i % 2**31 for i in watched})))
    for workflow, own in watched.items():
        if any(held.run.state is not State.FAILED for held in own):
            await alert_if_recovered(step, workflow, own)


def has_new_result(held: LockedRun) -> bool:
    state = held.run.state
    is_result = state in (State.SUCCEEDED, State.FAILED) or (
        state is State.RUNNING and held.run.plan.continuous
    )
    return is_result and state != held.row["state"]


def tells_of_recovery(held: LockedRun) -> bool:
    return bool(notifiers_for(held.run.plan.workflow, held.run.plan.workspace, "recovered"))


async def alert_if_recovered(step: Step, workflow: int, moved: list[LockedRun]) -> None:
    ids = [held.id for held in moved]
    before = await decided_before(step, workflow, moved)
    if not before or before["health"] != Health.FAILING:
        return
    now = await DECIDING.one(step.db, workflow=workflow)
    if now["health"] == Health.HEALTHY and now["id"] in ids:
        held = step.held[now["id"]]
        how = "is running again" if held.run.plan.continuous else "has succeeded"
        text = (
            f"The run had failed, and now {how}."
            if before["id"] == held.id
            else f"It {how}, after run {before['id']} had failed."
        )
        await alert(step, held, "recovered", "recovered", text)


async def decided_before(step: Step, workflow: int, moved: list[LockedRun]) -> Row | None:
    """What `deciding_run` gave before this step, as of which a held run's row is."""
    ids = [held.id for held in moved]
    results = await DECIDING_WITHOUT.all(step.db, workflow=workflow, runs=ids)
    results += (held.row for held in moved if held.row["health"])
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
