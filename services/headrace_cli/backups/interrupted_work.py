"""Fails the runs that were open in a backup, so that a restore repeats no work unasked."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select, update

from headrace.runs.states import HIDDEN_RUN, Failure
from headrace.store.db.query import Db, Query, Row
from headrace.store.launch.ticks import Tick, fire_key, record_ticks
from headrace.store.tables import (
    command_is_pending,
    commands,
    definitions,
    executors,
    installation,
    runs,
    schedules,
    workspaces,
)
from headrace.store.watches.replication_slots import ALL_SLOTS, SlotView, slot_view
from headrace_supervisor.state.unrecoverable_runs import failing

_open = runs.c.ended_at.is_(None)
OPEN_RUNS = Query(
    select(workspaces.c.name, runs.c.workflow, func.count())
    .where(_open, runs.c.workspace_id == workspaces.c.id, runs.c.cause != HIDDEN_RUN)
    .group_by(workspaces.c.name, runs.c.workflow)
    .order_by(workspaces.c.name, runs.c.workflow)
)
OVERDUE = Query(
    select(schedules, workspaces.c.name.label("workspace"), definitions.c.name.label("workflow"))
    .select_from(schedules.join(definitions).join(workspaces))
    .where(schedules.c.due_at <= func.now())
    .order_by("workspace", "workflow")
)


class InterruptedWork(NamedTuple):
    runs: list[Row]
    schedules: list[Row]
    slots: list[tuple[str, SlotView]]
    """The replication slots, each with its workspace."""


async def end_interrupted_work(db: Db, taken_at: datetime) -> InterruptedWork:
    slots = [(row["workspace"], slot_view(row)) for row in await ALL_SLOTS.all(db)]
    left = InterruptedWork(await OPEN_RUNS.all(db), await OVERDUE.all(db), slots)
    backup = f"the backup of {taken_at.isoformat(timespec='seconds')}"
    reason = f"it had not ended in {backup}, and may have gone on since. Check before a rerun"
    for statement in (
        update(commands).where(command_is_pending).values(done_at=func.now(), refusal=reason),
        *failing(
            lambda run: run.in_(select(runs.c.id).where(_open).correlate(None)),
            reason,
            Failure.LOST,
        ),
        update(executors).values(gone=True),
        update(schedules).values(since=func.now()),
        update(installation).values(scheduled_at=func.now()),
    ):
        await Query(statement).run(db)
    why = (
        f"{backup} was restored, and this fire and those until then may have run already."
        " A backfill runs them"
    )
    await record_ticks(
        db,
        [
            Tick(
                fire_key(row["name"], row["due_at"]),
                row["definition_id"],
                "schedule",
                row["name"],
                row["due_at"],
                reason=why,
            )
            for row in left.schedules
        ],
    )
    return left
