"""Lists a workflow's fires, events and updates, each with its run or why it made none."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import func, select, tuple_

from headrace.access.roles import Role
from headrace.definitions.kinds.workflow import Workflow
from headrace.runs.states import State
from headrace.store.db.query import Query, Row, given
from headrace.store.launch.targets import TARGETS
from headrace.store.tables import events, runs, ticks
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import PAGE, IdCursor, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs

router = new_router("workflows")

_event = select(events.c.id).where(
    events.c.workspace_id == given("workspace", events.c.workspace_id),
    events.c.digest == func.substr(ticks.c.cause_key, len("event:") + 1),
)
its_ticks = (
    select(ticks, runs.c.state.label("run_state"), _event.scalar_subquery().label("event"))
    .add_columns(runs.c.pins["timezone"].astext.label("run_timezone"))
    .outerjoin(runs, runs.c.id == ticks.c.run_id)
    .where(ticks.c.definition_id == given("workflow", ticks.c.definition_id))
    .order_by(ticks.c.plan_time.desc(), ticks.c.id.desc())
)


class TickView(BaseModel):
    id: int
    cause: str
    trigger: str
    """The schedule's name, the event's type, or the input of `upstream`."""
    event: int | None
    plan_time: datetime
    timezone: str
    """That of its run's dates, or of those that a run would have now."""
    at: datetime
    run: UUID | None
    run_state: State | None
    reason: str | None


@router.get("/workflows/{name}/ticks")
@needs(Role.VIEWER)
async def list_ticks(
    caller: TheCaller, name: str, limit: Limit = PAGE, cursor: IdCursor = None
) -> Page[TickView]:
    """The latest plan time first."""
    found = its_ticks.limit(limit + 1)
    if cursor:
        last = ticks.alias()
        place = select(last.c.plan_time).where(last.c.id == cursor).scalar_subquery()
        found = found.where(tuple_(ticks.c.plan_time, ticks.c.id) < tuple_(place, cursor))
    async with caller.definition_store() as store:
        workflow = await store.row(("Workflow", name))
        rows = await Query(found).all(store.db, workspace=caller.workspace, workflow=workflow["id"])
        target = await TARGETS.one(store.db, ids=[workflow["id"]])
        settings = await store.cache.settings(store.db, target["settings_id"])
        definition = await store.definition(workflow)
    assert isinstance(definition, Workflow)

    def view(row: Row) -> TickView:
        own = (
            definition.schedule_zone(settings, row["trigger"])
            if row["cause"] == "schedule"
            else None
        )
        zone = row["run_timezone"] or definition.run_zone(settings, own)
        return TickView(**row, run=row["run_id"], timezone=zone)

    return page_of([view(row) for row in rows], limit, lambda tick: tick.id)
