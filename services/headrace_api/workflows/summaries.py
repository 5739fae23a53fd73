"""Lists workflows with their recent runs, and lists their tags."""

from collections import defaultdict
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import func, select, true

from headrace.access.roles import Role
from headrace.definitions.sections.upstream import Upstream
from headrace.runs.states import State
from headrace.store.db.query import Query, any_of, given
from headrace.store.health import Health
from headrace.store.tables import among, definitions, run_is_whole, runs
from headrace.store.version_cache import is_defined
from headrace_api.definitions.routes import Filters, list_definitions
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search
from headrace_api.permissions.route_roles import needs
from headrace_api.runs.time_zones import zones_of_runs

RECENT = 12

router = new_router("overview")

_workflows = (
    definitions.c.workspace_id == given("workspace", definitions.c.workspace_id),
    among(definitions.c.kind, "Workflow"),
)
_recent = (
    select(*runs.c["id", "state", "plan_time", "created_at", "started_at", "ended_at"])
    .add_columns(*runs.c["version_id", "pins"])
    .where(runs.c.definition_id == definitions.c.id, run_is_whole)
    .order_by(runs.c.id.desc())
    .limit(RECENT)
    .correlate(definitions)
    .lateral()
)
RECENT_RUNS = Query(
    select(definitions.c.name, _recent)
    .select_from(definitions.join(_recent, true()))
    .where(*_workflows, definitions.c.name == any_of("names", definitions.c.name))
    .order_by(_recent.c.id.desc())
)
_tags = (
    select(func.jsonb_array_elements_text(definitions.c.summary["tags"]).label("name"))
    .where(*_workflows, is_defined)
    .subquery()
)
TAGS = Query(
    select(_tags.c.name, func.count().label("workflows"))
    .where(_tags.c.name > given("after", definitions.c.name))
    .group_by(_tags.c.name)
    .order_by(_tags.c.name)
    .limit(given("most", definitions.c.id))
)


class RecentRun(BaseModel):
    id: UUID
    state: State
    plan_time: datetime
    timezone: str
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class WorkflowGlance(BaseModel):
    name: str
    description: str | None = None
    owner: str | None
    tags: list[str] = []
    mode: Literal["batch", "continuous"] = "batch"
    version: int | None
    has_draft: bool
    started: bool
    health: Health | None
    health_run: UUID | None
    next_run_at: datetime | None
    schedules_in_words: dict[str, str]
    event_types: list[str]
    upstream: Upstream | None = None
    recent_runs: list[RecentRun]
    """The last twelve, newest first, without those of drafts or of only some jobs."""


class Tag(BaseModel):
    name: str
    workflows: int


@router.get("/overview/workflows")
@needs(Role.VIEWER)
async def list_glances(
    caller: TheCaller,
    tag: Filters,
    label: Filters,
    owner: str | None = None,
    search: Search | None = None,
    limit: Limit = PAGE,
    cursor: str = "",
) -> Page[WorkflowGlance]:
    """The workflows that `GET /workflows` finds, each with its recent runs."""
    page = await list_definitions(caller, "Workflow", tag, label, owner, search, limit, cursor)
    recent = defaultdict(list)
    async with caller.database.connection() as db:
        names = [item["name"] for item in page.items]
        rows = await RECENT_RUNS.all(db, workspace=caller.workspace, names=names)
        zones = await zones_of_runs(db, caller.services.versions, rows)
    for row in rows:
        recent[row["name"]].append(RecentRun(**row, timezone=zones[row["id"]]))
    items = [
        WorkflowGlance(
            **item,
            event_types=[event["type"] for event in item.get("events", ())],
            recent_runs=recent[item["name"]],
        )
        for item in page.items
    ]
    return Page(items=items, next=page.next)


@router.get("/overview/tags")
@needs(Role.VIEWER)
async def list_tags(caller: TheCaller, limit: Limit = PAGE, cursor: str = "") -> Page[Tag]:
    """The tags that workflows have, by name."""
    async with caller.database.connection() as db:
        rows = await TAGS.all(db, workspace=caller.workspace, after=cursor, most=limit + 1)
    return page_of([Tag(**row) for row in rows], limit, lambda each: each.name)
