"""Starts waiting runs, as far as `max_active_runs` allows."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, FromClause, Integer, Select, case, exists, func, select, true

from headrace.runs.decide import decide
from headrace.runs.events import Admitted, Cancel
from headrace.runs.states import State
from headrace.store.db.query import Query, any_of
from headrace.store.tables import among, backfills, definitions, run_is_active, run_is_waiting, runs
from headrace.store.upstream.prerequisites import UNSUCCESSFUL, has_its_turn
from headrace_supervisor.state.step import Step

BATCH = 200
SHARE = 50  # of a batch, for one workflow


def next_in_line(workflows: FromClause) -> Select[Any, Any]:
    """Select the oldest waiting runs that each workflow has room for, and whether it is limited.

    Runs outside a backfill go first. After them, backfills go one at a time, oldest first.
    """
    its_own = runs.c.definition_id == definitions.c.id
    oldest_backfill = select(func.min(runs.c.backfill_id).label("id")).where(
        its_own, run_is_waiting
    )
    turn = oldest_backfill.correlate(definitions).lateral()

    def active(*where: ColumnElement[bool]) -> ColumnElement[int]:
        count = select(func.count()).where(its_own, run_is_active, *where)
        return count.correlate_except(runs).scalar_subquery()

    limit, asked = definitions.c.max_active_runs, backfills.c.max_active_runs
    # A backfill may ask for more than the limit that a schedule implies, but not than one stated.
    stated = definitions.c.summary["max_active_runs"].astext.cast(Integer)
    left = case(
        (
            asked.is_not(None),
            func.least(
                func.coalesce(stated, func.greatest(limit, asked)) - active(),
                asked - active(runs.c.backfill_id == turn.c.id),
            ),
        ),
        (limit.is_not(None), limit - active()),
        else_=SHARE,
    )
    waiting = select(runs.c.id).where(its_own, run_is_waiting, runs.c.backfill_id == turn.c.id)
    room = func.least(func.greatest(left, 0), SHARE)
    first = waiting.order_by(runs.c.id).limit(room).correlate_except(runs).lateral()
    with_backfills = workflows.join(turn, true()).outerjoin(backfills, backfills.c.id == turn.c.id)
    return select(first.c.id, func.coalesce(limit, asked).is_not(None)).select_from(
        with_backfills.join(first, has_its_turn(first.c.id, turn.c.id))
    )


def first_with_waiting_runs(*after: ColumnElement[bool]) -> ColumnElement[int]:
    lowest = select(func.min(runs.c.definition_id)).where(run_is_waiting, *after)
    return lowest.correlate_except(runs).scalar_subquery()


# Hops from workflow to workflow in the index, so a long queue behind one costs nothing.
_hop = select(first_with_waiting_runs().label("id")).cte("hop", recursive=True)
_hop = _hop.union_all(
    select(first_with_waiting_runs(runs.c.definition_id > _hop.c.id)).where(_hop.c.id.is_not(None))
)
workflows_with_waiting_runs = _hop
NEXT_IN_LINE = next_in_line(_hop.join(definitions, definitions.c.id == _hop.c.id)).limit(BATCH)

_owners = select(runs.c.definition_id).where(runs.c.id == any_of("runs", runs.c.id))
LOCK_WORKFLOWS = Query(
    select(definitions.c.id)
    .where(definitions.c.id == func.any(func.array(_owners.scalar_subquery())))
    .order_by(definitions.c.id)
    .with_for_update(key_share=True)
)
RECOUNT = Query(
    next_in_line(definitions).where(definitions.c.id == any_of("ids", definitions.c.id))
)

_earlier = runs.alias("earlier")
_its_own = _earlier.c.definition_id == runs.c.definition_id
_earliest_rerun = (
    select(_earlier.c.id)
    .where(_its_own, among(_earlier.c.state, State.WAITING), _earlier.c.reopened_at.is_not(None))
    .where(has_its_turn(_earlier.c.id, _earlier.c.backfill_id))
    .order_by(_earlier.c.plan_time, _earlier.c.id)
    .limit(1)
)
_admitted = any_of("runs", runs.c.id)
_has_company = exists().where(
    _its_own,
    _earlier.c.id != runs.c.id,
    among(_earlier.c.state, State.RUNNING, State.CANCELLING),
) | exists().where(_its_own, _earlier.c.id != runs.c.id, _earlier.c.id == _admitted)
# A rerun that would run alone gives its turn to the one of the earliest plan time, in any
# backfill or none. That can break no limit.
IN_PLACE_OF = Query(
    select(runs.c.id, _earliest_rerun.scalar_subquery()).where(
        runs.c.id == _admitted, runs.c.reopened_at.is_not(None), ~_has_company
    )
)


async def admit(step: Step, ids: Collection[UUID]) -> None:
    await step.lock(ids)
    await cancel_unfed(step, list(step.runs))
    for locked in step.runs.values():
        decide(locked.run, Admitted())


async def cancel_unfed(step: Step, ids: Collection[UUID]) -> None:
    """In a backfill, a dependant does not run for a period that its upstream did not deliver."""
    waiting = [
        id_
        for id_ in ids
        if step.runs[id_].row["backfill_id"] and step.runs[id_].run.state is State.WAITING
    ]
    rows = await UNSUCCESSFUL.all(step.db, ids=waiting) if waiting else []
    for run, earlier, workflow, state in rows:
        ended = "failed" if state == State.FAILED else "was cancelled"
        by = f'its backfill, since run {earlier} of "{workflow}" {ended}'
        decide(step.runs[run].run, Cancel(by=by))


async def admit_within_limits(step: Step, ids: Collection[UUID]) -> None:
    """Count again under the workflows' locks, since another supervisor may have started runs."""
    workflows = [row["id"] for row in await LOCK_WORKFLOWS.all(step.db, runs=list(ids))]
    allowed = {row["id"] for row in await RECOUNT.all(step.db, ids=workflows)}
    turns = {run: run for run in allowed.intersection(ids)}
    turns |= {run: other or run for run, other in await IN_PLACE_OF.all(step.db, runs=list(turns))}
    await admit(step, turns.values())
    if not allowed.issubset(ids):
        step.loops_to_wake.add("intake")
