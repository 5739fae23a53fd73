"""Fetches the tables that a `notify` job attaches, without reading them."""

from uuid import UUID

from sqlalchemy import case, func, select, true

from headrace.definitions.jobs.notify import LARGEST_ATTACHED, NotifyJob
from headrace.runs.run import WHOLE
from headrace.store.db.query import Db, Query, any_of, given
from headrace.store.tables import jobs, results
from headrace.templates.pieces import TemplateError
from headrace_supervisor.templates.scopes import current_attempt

_size = func.sum(func.length(results.c.data)).over()
TABLES = Query(
    select(jobs.c.job, case((_size <= LARGEST_ATTACHED, results.c.data)))
    .join_from(jobs, current_attempt, true())
    .join(results, results.c.attempt_id == current_attempt.c.id)
    .where(
        jobs.c.run_id == given("run", jobs.c.run_id),
        jobs.c.job == any_of("names", jobs.c.job),
        jobs.c.item == WHOLE,
    )
)


async def attached_tables(db: Db, run_id: UUID, job: NotifyJob) -> dict[str, str]:
    names = [attachment.job for attachment in job.attach]
    rows = await TABLES.all(db, run=run_id, names=names) if names else []
    if any(data is None for _, data in rows):
        raise TemplateError(
            f"its tables have more than {LARGEST_ATTACHED >> 20} MiB in all, which is too much "
            "for a message. Attach fewer rows or columns"
        )
    return {name: data.decode() for name, data in rows}
