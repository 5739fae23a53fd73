"""Lists the alerts that were raised, and whether each was delivered."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import select

from headrace.access.roles import Role
from headrace.store.alerts import TEST
from headrace.store.db.query import Query, Row
from headrace.store.tables import alerts
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import PAGE, IdCursor, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains
from headrace_api.permissions.route_roles import needs

router = new_router("alerts")


class AlertView(BaseModel):
    id: int
    workflow: str
    """Empty if it is about a table."""
    table: str | None
    run: UUID | None
    when: str
    notifier: str
    subject: str
    text: str
    state: Literal["sending", "sent", "abandoned"]
    tries: int
    error: str | None
    created_at: datetime
    sent_at: datetime | None


@router.get("/alerts")
@needs(Role.VIEWER)
async def list_alerts(
    caller: TheCaller,
    workflow: str | None = None,
    search: Search = "",
    limit: Limit = PAGE,
    cursor: IdCursor = None,
) -> Page[AlertView]:
    """Newest first. `search` looks at the workflow, the table and the notifier."""
    found = select(alerts).where(alerts.c.workspace_id == caller.workspace, alerts.c.when != TEST)
    found = found.where(contains(search, alerts.c.workflow, alerts.c.table, alerts.c.notifier))
    if workflow:
        found = found.where(alerts.c.workflow == workflow)
    if cursor:
        found = found.where(alerts.c.id < cursor)
    async with caller.database.connection() as db:
        rows = await Query(found.order_by(alerts.c.id.desc()).limit(limit + 1)).all(db)
    return page_of([view_of(row) for row in rows], limit, lambda alert: alert.id)


def view_of(row: Row) -> AlertView:
    if row["sent_at"]:
        return AlertView(**row, run=row["run_id"], state="sent")
    return AlertView(**row, run=row["run_id"], state="sending" if row["due_at"] else "abandoned")
