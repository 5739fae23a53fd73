"""Records the packages first chosen for a project with no lock, so that all executors get those."""

from datetime import timedelta
from typing import Annotated

from fastapi import Body, Path
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from headrace.broker.environments import RecordedEnvironment
from headrace.store.db.query import Query, given
from headrace.store.tables import attempts, environment_uses, environments, runs
from headrace_api.executors.attempts import open_attempt
from headrace_api.http.context import Services, TheServices
from headrace_api.http.routing import new_router
from headrace_api.problems import not_found

Digest = Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
Pins = Annotated[list[Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$")]], Body()]

router = new_router("attempts")

JOB = Query(
    select(attempts.c.job, *runs.c["version_id", "pins"])
    .join_from(attempts, runs)
    .where(attempts.c.id == given("attempt", attempts.c.id))
)
_which = {
    each: given(f"its_{each.name}", each)
    for each in environments.c["workspace_id", "project", "key"]
}
RECORD = Query(
    insert(environments)
    .values({**_which, environments.c.pins: given("new_pins", environments.c.pins)})
    .on_conflict_do_nothing()
)
FIND = Query(
    select(*environments.c["id", "pins", "recorded_at"])
    .where(*(column == value for column, value in _which.items()))
    .with_for_update(read=True, key_share=True)  # retention passes it over until its use is stored
)
USE = Query(
    insert(environment_uses)
    .values({each: given(f"its_{each.name}", each) for each in environment_uses.c})
    .on_conflict_do_nothing()
)


@router.get("/attempts/{attempt}/environments/{environment}")
async def read_environment(
    services: TheServices, attempt: int, environment: Digest
) -> RecordedEnvironment | None:
    """Null if none is recorded. From now on it is kept as long as the attempt's snapshot."""
    return await used(services, attempt, environment, None)


@router.put("/attempts/{attempt}/environments/{environment}")
async def record_environment(
    services: TheServices, attempt: int, environment: Digest, pins: Pins
) -> RecordedEnvironment:
    """Records these pins, unless another attempt was first. Gives those that count."""
    record = await used(services, attempt, environment, pins)
    assert record
    return record


async def used(
    services: Services, attempt: int, key: str, pins: list[str] | None
) -> RecordedEnvironment | None:
    async with services.database.transaction() as db:
        workspace = (await open_attempt(db, attempt, timedelta()))["workspace_id"]
        job, version_id, run_pins = await JOB.one(db, attempt=attempt)
        plan = await services.versions.plan(db, version_id, run_pins)
        if not (snapshot := plan.snapshot(job)):
            raise not_found(f"snapshot for attempt {attempt}")
        which = {
            "its_workspace_id": workspace,
            "its_project": plan.workflow.project or "",
            "its_key": key,
        }
        while not (row := await FIND.first(db, **which)):
            if pins is None:
                return None
            await RECORD.run(db, **which, new_pins=pins)
        await USE.run(
            db, its_environment_id=row["id"], its_workspace_id=workspace, its_snapshot=snapshot
        )
    return RecordedEnvironment(pins=row["pins"], recorded_at=row["recorded_at"])
