"""Which executors are at work?"""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import func, select

from headrace.store.query import Db, Query
from headrace.store.tables import attempt_is_running, attempts, executors
from headrace_api.context import TheCaller
from headrace_api.routing import PAGE, Limit, Page, new_router, page_of

router = new_router("executors")

_running = select(func.count()).where(attempts.c.executor == executors.c.id, attempt_is_running)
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
async def list_executors(
    caller: TheCaller, limit: Limit = PAGE, cursor: str = ""
) -> Page[ExecutorView]:
    async with caller.database.connection() as db:
        found = sorted((e for e in await live_executors(db) if e.id > cursor), key=lambda e: e.id)
    return page_of(found, limit, lambda executor: executor.id)
