"""Reads the state of a run's jobs."""

from uuid import UUID

from sqlalchemy import select

from headrace.runs.run import JobRecord
from headrace.runs.states import State
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import jobs

CHANGED_SINCE = Query(
    select(*jobs.c[JobRecord._fields])
    .where(
        jobs.c.run_id == given("run", jobs.c.run_id),
        jobs.c.revision > given("revision", jobs.c.revision),
    )
    .order_by(jobs.c.revision, jobs.c.item)
)


async def records_since(db: Db, run: UUID, revision: int) -> list[JobRecord]:
    rows = await CHANGED_SINCE.all(db, run=run, revision=revision)
    return [
        JobRecord(*row)._replace(state=State(row["state"]), mark=row["mark"] and State(row["mark"]))
        for row in rows
    ]
