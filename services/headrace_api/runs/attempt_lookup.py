"""Finds the attempt that a request for a log or a result refers to."""

from typing import Annotated
from uuid import UUID

import fastapi
from sqlalchemy import func, select

from headrace.definitions.jobs.job import Job
from headrace.runs.run import WHOLE
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import attempts
from headrace_api.http.context import Caller
from headrace_api.problems import invalid, not_found
from headrace_api.runs.views import find_run

AttemptNumber = Annotated[
    int | None, fastapi.Query(ge=1, lt=2**31, description="Unless given: the last")
]
ItemIndex = Annotated[int | None, fastapi.Query(ge=0, lt=2**31, description="For a `for_each` job")]

ATTEMPT = Query(
    select(*attempts.c["id", "number", "error", "ended_at", "output"])
    .where(
        *(column == given(column.name, column) for column in attempts.c["run_id", "job", "item"]),
        attempts.c.number == func.coalesce(given("number", attempts.c.number), attempts.c.number),
    )
    .order_by(attempts.c.number.desc())
    .limit(1)
)


async def find_attempt(
    db: Db, caller: Caller, run_id: UUID, job: str, item: int | None, number: int | None
) -> Row | None:
    """None where the job has had no attempt yet."""
    run = await find_run(db, caller.workspace, run_id)
    key = {"run_id": run_id, "job": job, "item": WHOLE if item is None else item}
    if attempt := await ATTEMPT.first(db, **key, number=number):
        return attempt
    plan = await caller.services.versions.plan(db, run["version_id"], run["pins"])
    if job not in plan.jobs:
        raise not_found(f'job "{job}" in this run')
    require_item_if_for_each(plan.jobs[job], item)
    if number is not None:
        raise not_found(f'attempt {number} of job "{job}"')
    return None


def require_item_if_for_each(job: Job, item: int | None) -> None:
    if not job.has_items and item is not None:
        raise invalid([f'job "{job.name}" has no items'])
    if job.for_each is not None and item is None:
        raise invalid([f'job "{job.name}" has items: choose one with `item`, counting from 0'])
