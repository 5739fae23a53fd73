"""Runs a connection test or a sample on an executor, in a run that is not listed or kept."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from http import HTTPStatus
from typing import Any, NamedTuple, cast
from uuid import UUID

from sqlalchemy import delete, select

from headrace.definitions.catalog import Catalog
from headrace.definitions.jobs.job import Job
from headrace.definitions.kinds.registry import to_body
from headrace.definitions.kinds.workflow import Workflow
from headrace.results.models import Output, Table
from headrace.runs.events import Cancel
from headrace.runs.states import HIDDEN_RUN, Failure, State
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.launch.launcher import Launch
from headrace.store.launch.targets import TARGET
from headrace.store.runs.commands import send_commands
from headrace.store.tables import NOW, attempts, results, runs, versions
from headrace_api.definition_store.dependencies import known_uses
from headrace_api.definition_store.edit_permissions import require_own_sealed_secrets
from headrace_api.definition_store.save_queries import ADD_VERSION, CLAIM
from headrace_api.executors.registry import live_executors
from headrace_api.http.context import Caller
from headrace_api.problems import ApiError, conflict, forbidden
from headrace_api.runs.read import IS_OPEN
from headrace_api.runs.wait_reasons import read_wait_facts, why_queued, why_unstarted

MOST_AT_ONCE = 32  # in one workspace
LONGEST_WAIT = 100
TIME_TO_STOP = 2.0
ABANDONED_AFTER = timedelta(seconds=LONGEST_WAIT * 2)
# The definition never has a newest version, so nothing lists it.
HOLDER = {"kind": "Probe", "name": HIDDEN_RUN}

_held = runs.c.definition_id == given("holder", runs.c.definition_id)
HIDDEN_RUNS = Query(
    select(
        runs.c.id, runs.c.ended_at, (runs.c.created_at < NOW - ABANDONED_AFTER).label("abandoned")
    ).where(_held)
)
_gone = (
    delete(runs)
    .where(runs.c.id == any_of("ids", runs.c.id), runs.c.ended_at.is_not(None))
    .returning(runs.c.version_id)
    .cte("gone")
)
DELETE = Query(delete(versions).where(versions.c.id.in_(select(_gone.c.version_id))))
ATTEMPT = Query(
    select(*attempts.c["state", "failure", "error", "output", "type", "pool", "connections"])
    .add_columns(results.c.data)
    .outerjoin(results)
    .where(attempts.c.run_id == given("run", attempts.c.run_id))
    .limit(1)
)


class HiddenResult(NamedTuple):
    error: str | None = None
    output: Output | None = None
    table: Table | None = None


async def run_hidden(caller: Caller, job: Job, seconds: float, **keys: Any) -> HiddenResult:
    """The `keys` are those of the workflow around the job."""
    async with replace(caller, keyed=None).change() as db:  # a repeat tests anew
        run = await start(db, caller, job, keys)
    try:
        await ended(caller, run["id"], seconds)
        async with caller.database.connection() as db:
            return await result_of(db, run, job, seconds)
    finally:
        with suppress(*OUTAGES):  # a later hidden run clears it away
            await finish(caller, run["id"])


async def start(db: Db, caller: Caller, job: Job, keys: dict[str, Any]) -> Row:
    workflow = Workflow.model_validate(
        {
            "kind": "Workflow",
            "name": HIDDEN_RUN,
            "priority": "high",
            "jobs": [to_body(job)],
            **keys,
        }
    )
    if not caller.who.rights.unlimited:
        require_own_sealed_secrets(workflow)
    unused = ("connection", job.target_connection)
    wanted = (each for each in known_uses(workflow, Catalog()) if each != unused)
    if refusal := caller.who.rights.refusal(wanted):
        raise forbidden(refusal)
    if not any(
        each.pool == job.pool and job.type in each.types and not each.draining
        for each in await live_executors(db)
    ):
        raise conflict(f"there is no executor for {job.type} in pool {job.pool}, so none can try")
    holder = await CLAIM.value(db, workspace_id=caller.workspace, creator=caller.identity, **HOLDER)
    await make_room(db, caller, holder)
    version = await ADD_VERSION.value(
        db,
        definition_id=holder,
        number=None,
        based_on=None,
        body=json.dumps(to_body(workflow)),
        note=None,
        earlier_authors=None,
        snapshot=None,
        commit=None,
        clean=None,
        run_as=caller.identity,
        created_by=caller.identity,
    )
    # With no version number it is as a draft's run, which raises no alert.
    target = {**await TARGET.one(db, workspace=caller.workspace, **HOLDER), "version_id": version}
    launch = Launch(cause=HIDDEN_RUN, by=caller.identity, run_as=caller.identity)
    return await caller.services.launcher.launch(db, cast(Row, target), launch)


async def make_room(db: Db, caller: Caller, holder: int) -> None:
    """Clears away what an api that died has left."""
    others = await HIDDEN_RUNS.all(db, holder=holder)
    abandoned = [row for row in others if row["abandoned"]]
    await DELETE.run(db, ids=[row["id"] for row in abandoned])
    await send_commands(db, (r["id"] for r in abandoned if not r["ended_at"]), cancel(caller))
    if sum(not (row["ended_at"] or row["abandoned"]) for row in others) >= MOST_AT_ONCE:
        detail = f"{MOST_AT_ONCE} tests and samples are under way in this workspace; try again"
        raise ApiError(HTTPStatus.TOO_MANY_REQUESTS, detail, headers={"Retry-After": "5"})


async def ended(caller: Caller, run: UUID, seconds: float) -> bool:
    async def is_over() -> bool:
        async with caller.database.connection() as db:
            return not await IS_OPEN.value(db, run=run, workspace=caller.workspace)

    return await caller.services.waiters.until(run, seconds, is_over)


async def result_of(db: Db, run: Row, job: Job, seconds: float) -> HiddenResult:
    attempt = await ATTEMPT.first(db, run=run["id"])
    if not attempt or attempt["state"] in (State.QUEUED, State.WAITING):
        facts = await read_wait_facts(db, [run], executors_too=True)
        why = why_unstarted(attempt, facts) if attempt else why_queued(job.type, job.pool, facts)
        raise conflict(f"it did not start within {seconds:g}s: {why}")
    if attempt["state"] == State.SUCCEEDED:
        output = Output.model_validate_json(attempt["output"] or "{}")
        return HiddenResult(
            None, output, attempt["data"] and Table.model_validate_json(attempt["data"])
        )
    is_slow = attempt["failure"] in (None, Failure.TIMEOUT)
    return HiddenResult(f"there was no answer within {seconds:g}s" if is_slow else attempt["error"])


async def finish(caller: Caller, run: UUID) -> None:
    if not await ended(caller, run, 0):
        async with caller.database.connection() as db:
            await send_commands(db, [run], cancel(caller))
        await ended(caller, run, TIME_TO_STOP)
    async with caller.database.connection() as db:
        await DELETE.run(db, ids=[run])


def cancel(caller: Caller) -> Cancel:
    return Cancel(by=caller.identity)


def single_attempt_keys(pool: str, seconds: float) -> dict[str, Any]:
    """The keys of a hidden run's job, which the workspace's defaults must not change."""
    return {"name": HIDDEN_RUN, "pool": pool, "timeout": seconds, "retry": {"max": 0}}
