"""Has a step taken a workflow's health from failing to healthy?"""

from collections import defaultdict

from sqlalchemy import Column, Integer, func, select

from headrace.runs.states import State
from headrace.store.alerts import notifiers_for
from headrace.store.health import Health, deciding_run
from headrace.store.query import Batch, Query, any_of, given
from headrace.store.tables import runs
from headrace_supervisor.alerts import alert
from headrace_supervisor.step import Held, Step

HEALTH_LOCKS = 0x4865616C  # the class of advisory locks whose key is a workflow's id

KEYS = Batch("keys", Column("key", Integer))
LOCK = Query(select(func.pg_advisory_xact_lock(HEALTH_LOCKS, KEYS.c.key)))
_workflow = given("workflow", runs.c.definition_id)
DECIDING = Query(deciding_run(_workflow))
DECIDING_WITHOUT = Query(deciding_run(_workflow, ~(runs.c.id == any_of("runs", runs.c.id))))


async def alert_on_recoveries(step: Step) -> None:
    """The last thing before the commit, so that these locks are the last that a step takes.

    Under its workflow's lock a step sees each result that came before its own. So of two runs that
    succeed at the same moment, on two supervisors, one is the recovery.
    """
    moved: defaultdict[int, list[Held]] = defaultdict(list)
    for held in step.held.values():
        if held.is_real and has_new_result(held):
            moved[held.row["definition_id"]].append(held)
    watched = {id_: own for id_, own in moved.items() if any(map(tells_of_recovery, own))}
    if watched:
        await LOCK.run(step.db, **KEYS.of((key,) for key in sorted({i % 2**31 for i in watched})))
    for workflow, own in watched.items():
        if any(held.run.state is not State.FAILED for held in own):
            await alert_if_recovered(step, workflow, own)


def has_new_result(held: Held) -> bool:
    state = held.run.state
    is_result = state in (State.SUCCEEDED, State.FAILED) or (
        state is State.RUNNING and held.run.plan.continuous
    )
    return is_result and state != held.row["state"]


def tells_of_recovery(held: Held) -> bool:
    return bool(notifiers_for(held.run.plan.workflow, held.run.plan.workspace, "recovered"))


async def alert_if_recovered(step: Step, workflow: int, moved: list[Held]) -> None:
    ids = [held.id for held in moved]
    other = await DECIDING_WITHOUT.all(step.db, workflow=workflow, runs=ids)
    # A held run's row is as it was before this step.
    results = [*other, *(held.row for held in moved if held.row["health"])]
    before = max(
        results, key=lambda row: (row["counts_from"], row["result_at_or_end"]), default=None
    )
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
