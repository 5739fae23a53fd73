"""Finds and cancels the run that keeps a continuous workflow or a container going."""

from collections.abc import Collection

from sqlalchemy import case, exists, select

from headrace.runs.events import Cancel
from headrace.runs.states import State
from headrace.store.db.query import Db, Query, Row, any_of
from headrace.store.runs.commands import send_commands
from headrace.store.tables import (
    among,
    command_is_pending,
    commands,
    definitions,
    run_is_active,
    run_is_waiting,
    runs,
)

_about_to_stop = exists().where(
    commands.c.run_id == runs.c.id,
    command_is_pending,
    commands.c.body["command"].astext == "cancel",
)
run_is_continuing = (
    (run_is_waiting | run_is_active)
    & among(runs.c.cause, "start")
    & ~among(runs.c.state, State.CANCELLING)
    & ~_about_to_stop
)
is_continuous = definitions.c.summary["mode"].astext == "continuous"
is_started = case(
    (is_continuous, exists().where(runs.c.definition_id == definitions.c.id, run_is_continuing)),
    else_=definitions.c.stopped_by.is_(None) & definitions.c.version_id.is_not(None),
)
CONTINUING = Query(
    select(runs.c.id, runs.c.input).where(
        runs.c.definition_id == any_of("ids", runs.c.definition_id), run_is_continuing
    )
)


async def continuing_runs(db: Db, workflows: Collection[int]) -> list[Row]:
    return await CONTINUING.all(db, ids=list(workflows)) if workflows else []


async def cancel_continuing_runs(db: Db, workflows: Collection[int], by: str) -> list[Row]:
    found = await continuing_runs(db, workflows)
    if found:
        await send_commands(db, (run["id"] for run in found), Cancel(by=by))
    return found
