"""Follows a run of thousands of jobs without reading all of them each time."""

from typing import Annotated, Literal

import fastapi
from pydantic import BaseModel
from sqlalchemy import select

from headrace.access.roles import Role
from headrace.runs.states import ENDED, State
from headrace.store.db.query import Query, given
from headrace.store.tables import among, jobs
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.runs.views import RunView, find_run, run_id_of, view_of

router = new_router("runs")

_changed = jobs.c.revision > given("since", jobs.c.revision)
# An attempt's start, and why it is queued, change no revision.
MOVING = Query(
    select(jobs.c.job, _changed)
    .distinct()
    .where(
        jobs.c.run_id == given("run", jobs.c.run_id),
        _changed | ~among(jobs.c.state, State.WAITING, *ENDED),
    )
)


class RunChanges(BaseModel):
    revision: int
    kind: Literal["Workflow", "Script", "Container"]
    """What it is a run of."""
    run: RunView


@router.get("/runs/{run}/changes")
@needs(Role.VIEWER)
async def read_changes(
    caller: TheCaller, run: str, since: Annotated[int | None, fastapi.Query(ge=0, lt=2**31)] = None
) -> RunChanges:
    """The run, with only those of its jobs that may have changed `since` that revision.

    Read it whole again, without `since`, when its `state` or `version` has changed.
    """
    versions, names = caller.services.versions, None
    async with caller.database.transaction(snapshot=True) as db:
        row = await find_run(db, caller.workspace, run_id_of(run))
        if since is not None:
            plan = await versions.plan(db, row["version_id"], row["pins"])
            moving = await MOVING.all(db, run=row["id"], since=since)
            names = {job for job, _ in moving}
            # Each job that waits names those that it still waits for.
            names.update(*(plan.dependants.get(job, ()) for job, changed in moving if changed))
        kind = (await versions.get(db, row["version_id"])).kind
        view = await view_of(db, versions, row, names)
    return RunChanges.model_validate({"revision": row["revision"], "kind": kind, "run": view})
