"""Which waiting runs may start, under `max_active_runs`?"""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, FromClause, Select, case, func, select, true

from headrace.runs.decide import decide
from headrace.runs.events import Admitted
from headrace.store.query import Query, any_of
from headrace.store.tables import definitions, run_is_active, run_is_waiting, runs
from headrace_supervisor.step import Step

BATCH = 200
SHARE = 50  # of a batch, for one workflow


def next_in_line(workflows: FromClause) -> Select[Any, Any]:
    """Each workflow's oldest waiting runs that it has room for, and whether it has a limit."""
    limit, its_own = definitions.c.max_active_runs, runs.c.definition_id == definitions.c.id
    active = select(func.count()).where(its_own, run_is_active).correlate(definitions)
    left = func.least(func.greatest(limit - active.scalar_subquery(), 0), SHARE)
    room = case((limit.is_(None), SHARE), else_=left)
    waiting = select(runs.c.id).where(its_own, run_is_waiting).order_by(runs.c.id)
    first = waiting.limit(room).correlate(definitions).lateral()
    return select(first.c.id, limit.is_not(None)).select_from(workflows.join(first, true()))


def first_with_waiting_runs(*after: ColumnElement[bool]) -> ColumnElement[int]:
    lowest = select(func.min(runs.c.definition_id)).where(run_is_waiting, *after)
    return lowest.correlate_except(runs).scalar_subquery()


# Hops from workflow to workflow in the index, so a long queue behind one costs nothing.
_hop = select(first_with_waiting_runs().label("id")).cte("hop", recursive=True)
_hop = _hop.union_all(
    select(first_with_waiting_runs(runs.c.definition_id > _hop.c.id)).where(_hop.c.id.is_not(None))
)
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


async def admit(step: Step, ids: Collection[UUID]) -> None:
    await step.lock(ids)
    for held in step.held.values():
        decide(held.run, Admitted())


async def admit_within_limits(step: Step, ids: Collection[UUID]) -> None:
    workflows = [row["id"] for row in await LOCK_WORKFLOWS.all(step.db, runs=list(ids))]
    allowed = {row["id"] for row in await RECOUNT.all(step.db, ids=workflows)}
    await admit(step, allowed.intersection(ids))
    step.needs_intake |= not allowed.issubset(ids)
