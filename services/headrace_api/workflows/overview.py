"""Serves a workspace's overview: what fails, is late, runs now and comes next."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Select, exists, func, select

from headrace.access.roles import Role
from headrace.runs.states import HIDDEN_RUN, State
from headrace.store.db.query import Query, given
from headrace.store.freshness import count_of_stale
from headrace.store.health import deciding, failing_workflows, run_is_real
from headrace.store.tables import (
    NOW,
    among,
    datasets,
    definitions,
    runs,
    schedules,
    table_freshness,
)
from headrace.store.tables.freshness import is_stale
from headrace.store.version_cache import is_defined
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.runs.summaries import summaries
from headrace_api.runs.views import RunSummary

LISTED = 50
COUNTED = 10_000

router = new_router("overview")

_workspace = given("workspace", runs.c.workspace_id)
_workflows = (
    definitions.c.workspace_id == _workspace,
    among(definitions.c.kind, "Workflow"),
    is_defined,
)


def runs_in(*states: State, also: ColumnElement[bool] | None = None) -> Select[Any]:
    found = select(runs).where(
        runs.c.workspace_id == _workspace, among(runs.c.state, *states), runs.c.cause != HIDDEN_RUN
    )
    return found if also is None else found.where(also)


def count_of(found: Select[Any]) -> ColumnElement[int]:
    few = found.with_only_columns(runs.c.id).limit(COUNTED).subquery()
    return select(func.count()).select_from(few).scalar_subquery()


_failing = (
    failing_workflows.add_columns(func.count().over().label("total"))
    .where(*_workflows)
    .order_by(deciding.c.id.desc())
    .limit(LISTED)
    .subquery()
)
FAILING = Query(
    select(runs, _failing.c.total)
    .join(_failing, _failing.c.id == runs.c.id)
    .order_by(runs.c.id.desc())
)
_active = (State.RUNNING, State.CANCELLING)
_open = {
    "late": runs_in(State.WAITING, *_active, also=runs.c.late_since.is_not(None)),
    "running": runs_in(*_active),
    "waiting": runs_in(State.WAITING),
}
# Ordered by what no index holds, so that the few open runs are found by their state.
OPEN = {
    name: Query(found.order_by(runs.c.created_at, runs.c.id).limit(LISTED))
    for name, found in _open.items()
}
_is_real = exists().where(definitions.c.id == runs.c.definition_id, run_is_real).correlate(runs)
_recent = (runs.c.id >= given("since", runs.c.id)) & _is_real
# In the order of their index, or the planner reads the whole history in search of them.
_ended = {
    state.value: runs_in(state, also=_recent).order_by(runs.c.id.desc())
    for state in (State.SUCCEEDED, State.FAILED)
}
COUNTS = Query(
    select(
        *(count_of(found).label(name) for name, found in (_open | _ended).items()),
        select(func.count()).where(*_workflows).scalar_subquery().label("workflows"),
        count_of_stale.where(table_freshness.c.workspace_id == _workspace)
        .scalar_subquery()
        .label("stale"),
    )
)
COMING = Query(
    select(
        definitions.c.name.label("workflow"),
        schedules.c.name.label("schedule"),
        schedules.c.words,
        schedules.c.next_run_at.label("at"),
    )
    .join_from(definitions, schedules)
    .where(*_workflows, schedules.c.next_run_at.is_not(None))
    .order_by(schedules.c.next_run_at, definitions.c.name)
    .limit(LISTED)
)
STALE = Query(
    select(
        func.coalesce(datasets.c.label, table_freshness.c.name).label("id"),
        *table_freshness.c["as_of", "stale_since"],
        func.extract("epoch", table_freshness.c.within).label("fresh_within_seconds"),
    )
    .outerjoin_from(table_freshness, datasets, datasets.c.id == table_freshness.c.table_id)
    .where(table_freshness.c.workspace_id == _workspace, is_stale)
    .order_by(table_freshness.c.stale_since.desc())
    .limit(LISTED)
)
A_DAY_AGO = Query(select(NOW - timedelta(days=1)))


class Totals(BaseModel):
    """Runs are counted up to 10,000.

    `succeeded` and `failed` are of those made in 24 hours, without those of drafts and scripts.
    """

    workflows: int
    failing: int
    late: int
    running: int
    waiting: int
    succeeded: int
    failed: int
    stale: int


class StaleTable(BaseModel):
    id: str
    as_of: datetime | None
    """The plan time of its last update."""
    fresh_within_seconds: float
    stale_since: datetime


class NextFire(BaseModel):
    workflow: str
    schedule: str
    words: str
    at: datetime


class Overview(BaseModel):
    """Each list has at most 50 items."""

    totals: Totals
    failing: list[RunSummary]
    """Of each workflow whose `health` is `failing`, the run that makes it so."""
    late: list[RunSummary]
    running: list[RunSummary]
    waiting: list[RunSummary]
    coming: list[NextFire]
    stale: list[StaleTable]


def first_id_at(time: datetime) -> UUID:
    """A run's id begins with the millisecond of its making."""
    return UUID(int=int(time.timestamp() * 1000) << 80)


@router.get("/overview")
@needs(Role.VIEWER)
async def read_overview(caller: TheCaller) -> Overview:
    """What fails, what is late or stale, what runs or waits now, and what comes next."""
    workspace, versions = caller.workspace, caller.services.versions
    async with caller.database.transaction(snapshot=True) as db:
        since = first_id_at(await A_DAY_AGO.value(db))
        counts = await COUNTS.one(db, workspace=workspace, since=since)
        failing = await FAILING.all(db, workspace=workspace)
        return Overview(
            totals=Totals(**counts, failing=failing[0]["total"] if failing else 0),
            failing=await summaries(db, versions, failing),
            stale=[StaleTable(**row) for row in await STALE.all(db, workspace=workspace)],
            coming=[NextFire(**row) for row in await COMING.all(db, workspace=workspace)],
            **{
                name: await summaries(db, versions, await query.all(db, workspace=workspace))
                for name, query in OPEN.items()
            },
        )
