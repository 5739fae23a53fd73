"""Records the times when no scheduler was at work. Only a fire in such a time is missed."""

from contextlib import suppress
from datetime import timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Query
from headrace.store.launch.fires import LONGEST_GAP
from headrace.store.tables import installation, outages, schedules

BEAT = 1  # seconds

_last = select(installation.c.scheduled_at).with_for_update(key_share=True).cte("last")
_gap = select(_last.c.scheduled_at, func.now()).where(
    _last.c.scheduled_at < func.now() - LONGEST_GAP
)
_note_outage = insert(outages).from_select(["since", "until"], _gap).on_conflict_do_nothing()
RECORD_BEAT = Query(
    update(installation)
    .values(scheduled_at=func.greatest(func.now(), select(_last.c.scheduled_at).scalar_subquery()))
    .add_cte(_note_outage.cte("noted"))
    .returning(func.now())
)
KNOWN_OUTAGES = Query(select(outages))
_still_matters = exists().where(schedules.c.due_at < outages.c.until)
DELETE = Query(
    delete(outages).where(~_still_matters, outages.c.until < func.now() - timedelta(hours=1))
)


class Heartbeat:
    def __init__(self, database: Database) -> None:
        self._database = database

    def schedule(self, clock: AsyncIOScheduler) -> None:
        clock.add_job(self._run, "interval", [RECORD_BEAT], seconds=BEAT)
        clock.add_job(self._run, "interval", [DELETE], hours=1)

    async def _run(self, query: Query) -> None:
        with suppress(*OUTAGES):
            async with self._database.connection() as db:
                await query.run(db)
