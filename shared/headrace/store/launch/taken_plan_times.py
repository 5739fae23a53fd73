"""Finds the plan times for which a backfill or another schedule has already made a run."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from sqlalchemy import Column, Integer, exists, func, null, select, union_all

from headrace.runs.states import State
from headrace.store.db.query import Batch, Db, Query
from headrace.store.tables import among, command_is_pending, commands, periods, runs

Period = tuple[int, datetime]
"""A workflow's id, and a plan time."""
ANY_CALENDAR = "*"
Taken = dict[tuple[Period, str | None], str]
"""Why no other run is needed. A schedule's run stands only for those of its own calendar."""

FIRE_LOCKS = 0x46697265  # the class of advisory locks whose key is a workflow's id

KEYS = Batch("keys", Column("key", Integer))
LOCK = Query(select(func.pg_advisory_xact_lock(FIRE_LOCKS, KEYS.c.key)))

ASKED = Batch("asked", *runs.c["definition_id", "plan_time"])
_cancel_is_asked = exists().where(
    commands.c.run_id == runs.c.id,
    command_is_pending,
    among(commands.c.body["command"].astext, "cancel"),
)
_succeeded_or_may = among(runs.c.state, State.SUCCEEDED, State.RUNNING) | (
    among(runs.c.state, State.WAITING) & ~_cancel_is_asked
)
_runs = select(
    *runs.c["definition_id", "plan_time", "id", "backfill_id", "trigger"],
    runs.c.pins["calendar"].astext,
).where(
    *(runs.c[name] == ASKED.c[name] for name in ASKED.names),
    # A schedule's run counts even if it failed, or a second schedule would be a retry.
    among(runs.c.cause, "schedule") | (among(runs.c.cause, "backfill") & _succeeded_or_may),
)
_past = select(*periods.c["definition_id", "plan_time", "run_id"], null(), null(), null()).where(
    *(periods.c[name] == ASKED.c[name] for name in ASKED.names),
    among(periods.c.state, State.SUCCEEDED),
)
# One statement, so that it sees a run that retention is moving from one table to the other.
TAKEN = Query(union_all(_runs, _past))


async def taken_plan_times(
    db: Db, asked: Collection[Period], with_several_schedules: Collection[int]
) -> Taken:
    """The answer holds until the transaction ends.

    The caller has locked the schedules' rows, which keeps backfills out. Another scheduler may
    hold another schedule of the same workflow, so those workflows are locked here.
    """
    if keys := sorted({(workflow % 2**31,) for workflow in with_several_schedules}):
        await LOCK.run(db, **KEYS.of(keys))
    taken: Taken = {}
    for row in await TAKEN.all(db, **ASKED.of(asked)):
        workflow, plan_time, run, backfill, schedule, calendar = row
        scope = calendar if schedule and not backfill else ANY_CALENDAR
        taken[(workflow, plan_time), scope] = taken_by(run, backfill, schedule)
    return taken


def taken_by(run: UUID, backfill: int | None = None, schedule: str | None = None) -> str:
    if not schedule:
        return f"run {run} succeeded for this plan time, and has passed its retention"
    maker = f"backfill {backfill}" if backfill else f'schedule "{schedule}"'
    return f"{maker} already has run {run} for this plan time"
