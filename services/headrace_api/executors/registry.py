"""Lists the live executors."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import func, select

from headrace.access.roles import Role
from headrace.store.db.query import Db, Query
from headrace.store.tables import attempt_is_running, attempts, executors
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs

router = new_router("executors")

_running = select(func.count()).where(
    attempts.c.executor == executors.c.id, attempt_is_running, attempts.c.served_at.is_(None)
)
LIVE = Query(
    select(executors, _running.scalar_subquery().label("running")).where(~executors.c.gone)
)


class ExecutorView(BaseModel):
    id: str
    host: str
    pool: str
    types: list[str]
    slots: int
    running: int
    draining: bool
    started_at: datetime
    seen_at: datetime


async def live_executors(db: Db) -> list[ExecutorView]:
    return [ExecutorView.model_validate(dict(row.items())) for row in await LIVE.all(db)]


@router.get("/executors")
@needs(Role.VIEWER)
async def list_executors(
    caller: TheCaller, limit: Limit = PAGE, cursor: str = ""
) -> Page[ExecutorView]:
    """Those in the workspace's pools."""
    async with caller.database.connection() as db:
        usable = [
            each for each in await live_executors(db) if caller.who.rights.has_pool(each.pool)
        ]
    found = sorted((each for each in usable if each.id > cursor), key=lambda each: each.id)
    return page_of(found, limit, lambda executor: executor.id)
