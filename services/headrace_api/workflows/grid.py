"""Serves a workflow's grid: the state of each job in each of its latest runs."""

from typing import Annotated
from uuid import UUID

import fastapi
from pydantic import BaseModel
from sqlalchemy import case, func, select, true

from headrace.access.roles import Role
from headrace.definitions.kinds.workflow import Workflow
from headrace.runs.run import WHOLE
from headrace.runs.states import State
from headrace.store.db.query import Query, any_of
from headrace.store.tables import among, attempts, jobs, runs
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.runs.summaries import last_attempt, summaries
from headrace_api.runs.views import RunSummary

MOST_CELLS = 30_000

router = new_router("workflows")

_last = last_attempt(*attempts.c["started_at", "ended_at"])
# A job's own row says `queued` until its attempt ends.
_assigned = among(jobs.c.state, State.QUEUED) & _last.c.started_at.is_not(None)
CELLS = Query(
    select(
        jobs.c.run_id,
        jobs.c.job,
        case((_assigned, State.RUNNING.value), else_=jobs.c.state),
        func.date_part("epoch", _last.c.ended_at - _last.c.started_at),
        jobs.c.mark.is_not(None),
    )
    .select_from(jobs.outerjoin(_last, true()))
    .where(jobs.c.run_id == any_of("runs", jobs.c.run_id), jobs.c.item == WHOLE)
)


class GridRow(BaseModel):
    """`states` and `seconds` are in the order of `runs`."""

    job: str
    states: list[State | None]
    """Null where nothing has happened to the job, or the run does not have it."""
    seconds: list[float | None]
    """What its last attempt took, once that has ended."""
    marked: list[UUID] = []
    """The runs in which its state was given by hand."""


class Grid(BaseModel):
    runs: list[RunSummary]
    jobs: list[GridRow]
    """Those of the newest version, then any that only these runs have."""
    next: str | None


@router.get("/workflows/{name}/grid")
@needs(Role.VIEWER)
async def read_grid(
    caller: TheCaller,
    name: str,
    limit: Annotated[int, fastapi.Query(ge=1, le=100)] = 30,
    cursor: UUID | None = None,
) -> Grid:
    """Newest run first. A workflow of very many jobs gets fewer runs to a page."""
    async with caller.definition_store() as store:
        db, row = store.db, await store.row(("Workflow", name))
        workflow = await store.cache.typed(db, Workflow, row["version_id"] or row["draft_id"])
        limit = min(limit, MOST_CELLS // len(workflow.jobs))
        found = select(runs).where(runs.c.definition_id == row["id"])
        if cursor:
            found = found.where(runs.c.id < cursor)
        rows = await Query(found.order_by(runs.c.id.desc()).limit(limit + 1)).all(db)
        shown = await summaries(db, store.cache, rows[:limit])
        cells = await CELLS.all(db, runs=[run.id for run in shown])
    columns = {run.id: column for column, run in enumerate(shown)}
    names = dict.fromkeys([job.name for job in workflow.jobs] + sorted({c["job"] for c in cells}))
    grid = {
        job: GridRow(job=job, states=[None] * len(shown), seconds=[None] * len(shown))
        for job in names
    }
    for run_id, job, state, seconds, is_marked in cells:
        grid[job].states[columns[run_id]] = State(state)
        grid[job].seconds[columns[run_id]] = seconds and round(seconds, 3)
        if is_marked:
            grid[job].marked.append(run_id)
    following = str(shown[-1].id) if len(rows) > limit else None
    return Grid(runs=shown, jobs=list(grid.values()), next=following)
