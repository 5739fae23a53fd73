"""Starts waiting runs, as far as `max_active_runs` allows."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Integer,
    Select,
    bindparam,
    case,
    exists,
    false,
    func,
    select,
    true,
    union,
)
from sqlalchemy.dialects.postgresql import ARRAY

from headrace.definitions.kinds.workflow import Workflow
from headrace.runs.decide import decide
from headrace.runs.events import Admitted, Cancel
from headrace.runs.states import PRIORITIES, State
from headrace.store.db.query import Query, Row, any_of
from headrace.store.tables import (
    among,
    backfills,
    command_is_pending,
    commands,
    definitions,
    run_is_active,
    run_is_waiting,
    runs,
)
from headrace.store.upstream.prerequisites import UNSUCCESSFUL, has_its_turn
from headrace_supervisor.intake.fair_order import SHARE, Line
from headrace_supervisor.state.busy_rows import locking_free_runs
from headrace_supervisor.state.step import ITEMS_IN_A_STEP, Step

NEWS = 50  # the runs that were made last, and as many that have ended last


def next_in_line(workflows: FromClause) -> Select[Any, Any, Any, Any, Any]:
    """Select the oldest waiting runs that each workflow has room for, as `lines_in` takes them.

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
    return select(
        first.c.id,
        definitions.c.id.label("workflow"),
        definitions.c.workspace_id,
        definitions.c.summary["priority"].astext.label("priority"),
        func.coalesce(limit, asked).is_not(None).label("is_limited"),
    ).select_from(with_backfills.join(first, has_its_turn(first.c.id, turn.c.id)))


def lines_in(rows: Iterable[Row]) -> dict[int, Line]:
    """By workflow, and those with the oldest runs first."""
    lines: dict[int, Line] = {}
    for run, workflow, workspace, priority, is_limited in sorted(rows, key=lambda row: row["id"]):
        if workflow not in lines:
            rank = PRIORITIES[priority or "normal"]
            lines[workflow] = Line(workflow, workspace, rank, is_limited, [])
        lines[workflow].runs.append(run)
    return lines


def first_with_waiting_runs(*after: ColumnElement[bool]) -> ColumnElement[int]:
    lowest = select(func.min(runs.c.definition_id)).where(run_is_waiting, *after)
    return lowest.correlate_except(runs).scalar_subquery()


# Hops from workflow to workflow in the index, so a long queue behind one costs nothing.
_hop = select(first_with_waiting_runs().label("id")).cte("hop", recursive=True)
_hop = _hop.union_all(
    select(first_with_waiting_runs(runs.c.definition_id > _hop.c.id)).where(_hop.c.id.is_not(None))
)
workflows_with_waiting_runs = _hop
all_lines = next_in_line(_hop.join(definitions, definitions.c.id == _hop.c.id))

_made_last = (
    select(runs.c.definition_id, runs.c.state).order_by(runs.c.id.desc()).limit(NEWS).subquery()
)
_ended_last = (
    select(runs.c.definition_id)
    .where(runs.c.ended_at.is_not(None))
    .order_by(runs.c.ended_at.desc())
    .limit(NEWS)
    .subquery()
)
_with_news = union(
    select(_made_last.c.definition_id).where(among(_made_last.c.state, State.WAITING)),
    select(_ended_last.c.definition_id),
    select(func.unnest(bindparam("ids", type_=ARRAY(definitions.c.id.type)))),
)
lines_with_news = next_in_line(definitions).where(
    definitions.c.id == func.any(func.array(_with_news.scalar_subquery()))
)

LOCK_WORKFLOWS = Query(
    select(definitions.c.id)
    .where(definitions.c.id == any_of("ids", definitions.c.id))
    .with_for_update(key_share=True, skip_locked=True)
)
_its_commands = select(commands.c.id).where(commands.c.run_id == runs.c.id, command_is_pending)
# Commands come first, also those that were skipped: a run that is to be cancelled must not start.
_uncommanded = locking_free_runs.where(~_its_commands.offset(0).exists())  # the offset bars a join
LOCK_UNCOMMANDED = Query(_uncommanded)
# Worded so that the planner does not look for them among all runs that wait.
_still_waits = func.coalesce(run_is_waiting, false())
LOCK_WAITING = Query(_uncommanded.where(_still_waits))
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


class Left(NamedTuple):
    """The workflows whose runs did not all start."""

    busy: set[int]
    """Another transaction has got in their way."""
    large: set[int]
    """Their versions take long to read or to go through."""


async def admit(step: Step, lines: Collection[Line], *, at_length: bool) -> Left:
    """Start their runs. Those of large workflows start only `at_length`."""
    turns = {line.workflow: line.runs for line in lines if not line.is_limited}
    if limited := [line for line in lines if line.is_limited]:
        turns |= await within_limits(step, limited)
    ids = [run for own in turns.values() for run in own]
    rows = await LOCK_WAITING.all(step.db, ids=ids) if ids else []
    large = set() if at_length else await large_workflows(step, rows)
    await step.load(row for row in rows if row["definition_id"] not in large)
    busy, admitted = {line.workflow for line in lines} - turns.keys(), []
    for workflow, own in turns.items():
        # None may pass one that is locked or has a command.
        front = list(takewhile(step.runs.__contains__, own))
        admitted += front
        if len(front) < len(own) and workflow not in large:
            busy.add(workflow)
    await cancel_unfed(step, admitted)
    for run in admitted:
        if at_length:
            await asyncio.to_thread(decide, step.runs[run].run, Admitted())
        else:
            decide(step.runs[run].run, Admitted())
    return Left(busy, large)


async def large_workflows(step: Step, rows: Sequence[Row]) -> set[int]:
    at_hand = await step.versions.load_short(step.db, (row["version_id"] for row in rows))
    small = {
        id_
        for id_, each in at_hand.items()
        if not isinstance(each, Workflow) or len(each.jobs) <= ITEMS_IN_A_STEP
    }
    return {row["definition_id"] for row in rows if row["version_id"] not in small}


async def within_limits(step: Step, lines: list[Line]) -> dict[int, list[UUID]]:
    """Count again under the workflows' locks, since another supervisor may have started runs."""
    locked = await LOCK_WORKFLOWS.all(step.db, ids=[line.workflow for line in lines])
    wanted = {line.workflow: set(line.runs) for line in lines}
    turns: dict[int, list[UUID]] = {row["id"]: [] for row in locked}
    for workflow, line in lines_in(await RECOUNT.all(step.db, ids=list(turns))).items():
        turns[workflow] = list(takewhile(wanted[workflow].__contains__, line.runs))
        if turns[workflow] != line.runs:
            step.loops_to_wake.add("intake")
    ids = [run for own in turns.values() for run in own]
    others = {run: other for run, other in await IN_PLACE_OF.all(step.db, runs=ids) if other}
    return {workflow: [others.get(run, run) for run in own] for workflow, own in turns.items()}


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
