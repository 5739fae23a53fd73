"""Runs an errand as a hidden run of one job, and deletes that run once it has read its result."""

import json
from datetime import timedelta
from typing import NamedTuple, cast
from uuid import UUID

from pydantic import JsonValue
from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from headrace.definitions.fields import format_duration
from headrace.results.models import Output
from headrace.runs.events import Cancel
from headrace.runs.states import ERRAND_RUN, HIDDEN_RUN, Failure, State
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.launch.launcher import Launch, Launcher
from headrace.store.launch.targets import TARGET
from headrace.store.runs.commands import send_commands
from headrace.store.tables import NOW, attempts, definitions, runs, versions

TYPE = "sync"
TIME_TO_START = timedelta(minutes=2)
TIMEOUT = timedelta(minutes=15)
BY = "(watch)"
# The definition never has a newest version, so nothing lists it. It has one version for each pool.
HOLDER = {"kind": "Probe", "name": ERRAND_RUN}

ADD_HOLDER = Query(
    insert(definitions)
    .values(workspace_id=given("workspace", definitions.c.workspace_id), creator=BY, **HOLDER)
    .on_conflict_do_nothing()
)
_holder, _pool = given("holder", versions.c.definition_id), given("pool", versions.c.note)
VERSION = Query(
    select(versions.c.id)
    .where(versions.c.definition_id == _holder, versions.c.note == _pool)
    .limit(1)
    .with_for_update(read=True, key_share=True)  # against retention
)
ADD_VERSION = Query(
    insert(versions)
    .values(definition_id=_holder, note=_pool, body=given("text", versions.c.body))
    .values(run_as=BY, created_by=BY)
    .returning(versions.c.id)
)
_this = runs.c.id == given("run", runs.c.id)
PROGRESS = Query(
    select(
        *runs.c["ended_at", "reason"],
        (NOW - runs.c.created_at).label("age"),
        *attempts.c["state", "pool", "started_at", "failure", "error", "output"],
    )
    .outerjoin_from(runs, attempts)
    .where(_this)
    .limit(1)
)
DELETE = Query(delete(runs).where(_this))


class Result(NamedTuple):
    answer: JsonValue = None
    error: str | None = None
    is_refusal: bool = False


async def start_errand(db: Db, launcher: Launcher, workspace: int, pool: str, run_as: str) -> UUID:
    if not (target := await TARGET.first(db, workspace=workspace, **HOLDER)):
        await ADD_HOLDER.run(db, workspace=workspace)
        target = await TARGET.one(db, workspace=workspace, **HOLDER)
    version = await VERSION.value(db, holder=target["id"], pool=pool)
    version = version or await ADD_VERSION.value(
        db, holder=target["id"], pool=pool, text=workflow_in(pool)
    )
    launch = Launch(cause=HIDDEN_RUN, by=BY, run_as=run_as, trace=None)
    await launcher.launch(db, cast(Row, {**target, "version_id": version}), launch)
    return launch.id


def workflow_in(pool: str) -> str:
    """The job is a placeholder. Its assignment carries the errand in its place."""
    job = {"name": ERRAND_RUN, "type": TYPE, "source": {}, "target": {}, "pool": pool}
    once = {"timeout": format_duration(TIMEOUT), "retry": {"max": 0}}
    keys = {"kind": "Workflow", "name": ERRAND_RUN, "priority": "high", "jobs": [job | once]}
    return json.dumps(keys)


async def collect_errand(db: Db, run: UUID) -> Result | None:
    """None while it is under way."""
    if not (row := await PROGRESS.first(db, run=run)):
        return Result(error="its errand has been deleted")
    if not row["ended_at"]:
        if not row["started_at"] and row["age"] > TIME_TO_START:
            await send_commands(db, [run], Cancel(by=BY))
        return None
    await DELETE.run(db, run=run)
    if row["state"] == State.SUCCEEDED:
        return Result(Output.model_validate_json(row["output"]).value)
    if row["state"] == State.CANCELLED:
        return Result(
            error=f"no executor for {TYPE} in pool {row['pool']} has started it, or its "
            "connection had no free place"
        )
    return Result(error=row["error"] or row["reason"], is_refusal=row["failure"] == Failure.ERROR)
