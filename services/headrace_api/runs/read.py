"""Lists runs, and reads one: whole, by its changes, or the items of one job."""

from typing import Annotated, Literal
from uuid import UUID

import fastapi
from pydantic import BaseModel
from sqlalchemy import exists, select

from headrace.access.roles import Role
from headrace.runs.states import ENDED, State
from headrace.store.db.query import Query, given
from headrace.store.tables import among, command_is_pending, commands, jobs, runs
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, IdCursor, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import not_found
from headrace_api.runs.filters import RunFilter, matching_runs
from headrace_api.runs.summaries import summaries
from headrace_api.runs.views import ItemView, RunSummary, RunView, find_run, run_id_of, view_of

LONGEST_WAIT = 300

router = new_router("runs")

_commanded = exists().where(commands.c.run_id == runs.c.id, command_is_pending)
IS_OPEN = Query(
    select(runs.c.ended_at.is_(None) | _commanded).where(
        runs.c.id == given("run", runs.c.id),
        runs.c.workspace_id == given("workspace", runs.c.workspace_id),
    )
)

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


class RunSearch(RunFilter):
    limit: Limit = PAGE
    cursor: UUID | None = None


@router.get("/runs/{run}")
@needs(Role.VIEWER, for_one_workflow=True)
async def read_run(
    caller: TheCaller, run: str, wait: Annotated[float, fastapi.Query(ge=0, le=LONGEST_WAIT)] = 0
) -> RunView:
    """With `wait`, it answers when the run has ended or that many seconds have passed."""
    run_id = run_id_of(run)

    async def is_over() -> bool:
        async with caller.database.connection() as db:
            return not await IS_OPEN.value(db, run=run_id, workspace=caller.workspace)

    if wait:
        await caller.services.waiters.until(run_id, wait, is_over)
    return await current_view(caller, run_id)


@router.get("/runs")
@needs(Role.VIEWER)
async def list_runs(
    caller: TheCaller, search: Annotated[RunSearch, fastapi.Query()]
) -> Page[RunSummary]:
    """Newest first. `since` and `until` ask when a run ended or, until then, when it was made."""
    limit = search.limit
    async with caller.database.transaction(snapshot=True) as db:
        found = await matching_runs(db, caller.workspace, search)
        if search.cursor:
            found = found.where(runs.c.id < search.cursor)
        rows = await Query(found.order_by(runs.c.id.desc()).limit(limit + 1)).all(db)
        items = await summaries(db, caller.services.versions, rows)
    return page_of(items, limit, lambda run: run.id)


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
        view = await view_of(db, versions, row, names, looks_downstream=not caller.who.workflow)
    return RunChanges.model_validate({"revision": row["revision"], "kind": kind, "run": view})


@router.get("/runs/{run}/jobs/{job}/items")
@needs(Role.VIEWER, for_one_workflow=True)
async def list_items(
    caller: TheCaller,
    run: str,
    job: str,
    state: State | None = None,
    limit: Limit = PAGE,
    cursor: IdCursor = None,
) -> Page[ItemView]:
    """In their order. A job has none until its `for_each` has been worked out."""
    async with caller.database.transaction(snapshot=True) as db:
        row = await find_run(db, caller.workspace, run_id_of(run))
        view = await view_of(db, caller.services.versions, row, [job])
    if not view.jobs:
        raise not_found(f'job "{job}" in this run')
    rest = (view.jobs[0].items or [])[cursor:]
    found = [item for item in rest if state in (None, item.state)]
    return page_of(found, limit, lambda item: item.index + 1)


async def current_view(caller: Caller, run_id: UUID) -> RunView:
    async with caller.database.transaction(snapshot=True) as db:
        row = await find_run(db, caller.workspace, run_id)
        # A token for one workflow learns of no other.
        return await view_of(
            db, caller.services.versions, row, looks_downstream=not caller.who.workflow
        )
