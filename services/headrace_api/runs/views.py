"""Builds the full view of a run, with its jobs and attempts."""

import json
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, JsonValue
from sqlalchemy import exists, select

from headrace.dbt.nodes import DbtState
from headrace.definitions.jobs.job import Job
from headrace.results.models import Change, Output, combined
from headrace.runs.approvals import Decision, Question
from headrace.runs.conditions import failed_jobs
from headrace.runs.run import WHOLE, JobRecord, Run
from headrace.runs.states import Committed, Failure, State
from headrace.service.long_work import JOB_COST, without_stalling
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.downstream import Downstream, held_up_by
from headrace.store.runs.job_records import records_since
from headrace.store.tables import (
    artifacts,
    attempt_has_pending_outcome,
    attempts,
    results,
    runs,
    upstream_causes,
)
from headrace.store.version_cache import VersionCache
from headrace.templates.scope import Event
from headrace.upstream.inputs import InputUpdates
from headrace_api.definition_store.projects import Commit, commit_of
from headrace_api.problems import not_found
from headrace_api.runs.dbt_counts import dbt_counts
from headrace_api.runs.open_commands import OpenCommand, open_commands
from headrace_api.runs.wait_reasons import (
    WaitFacts,
    interruption_of,
    job_reason,
    read_wait_facts,
    run_reason,
)

RUN = Query(
    select(runs).where(
        runs.c.id == given("run", runs.c.id),
        runs.c.workspace_id == given("workspace", runs.c.workspace_id),
    )
)
CONSUMED = Query(
    select(upstream_causes.c.consumed).where(upstream_causes.c.run_id == given("run", runs.c.id))
)
_UNSHOWN = ("handle", "parcel", "commit_request", "pending_outcome")
SHOWN = (
    *(column for column in attempts.c if column.name not in _UNSHOWN),
    attempt_has_pending_outcome.label("has_pending_outcome"),
)
_attempts = (
    select(
        *SHOWN,
        exists().where(results.c.attempt_id == attempts.c.id).label("has_table"),
        exists().where(artifacts.c.attempt_id == attempts.c.id).label("has_artifacts"),
    )
    .where(attempts.c.run_id == given("run", attempts.c.run_id))
    .order_by(*attempts.c["job", "item", "number"])
)
ATTEMPTS = Query(_attempts)
ATTEMPTS_OF = Query(_attempts.where(attempts.c.job == any_of("names", attempts.c.job)))


class AttemptView(BaseModel):
    number: int
    item: int | None
    state: State
    failure: Failure | None
    error: str | None
    queued_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    executor: str | None
    child_run: UUID | None
    committed: Committed | None
    """What it has left in its database, if it came as far as a commit."""
    interruption: str | None
    """What cut its commit short, so that the database had to be asked."""
    late_report: str | None
    """What its executor said after it had been given up."""
    has_table: bool
    has_artifacts: bool
    has_output: bool
    """It returned something other than null or an empty text."""
    question: Question | None
    """What an approval asks, and of whom."""
    decision: Decision | None


class Status(BaseModel):
    state: State
    reason: str | None
    mark: State | None = None
    """The state that someone gave it by hand. `reason` says who, and why."""
    output: JsonValue = None
    output_changed: Literal[Change, "replaced"] | None = None
    has_table: bool = False
    has_artifacts: bool = False
    dbt_nodes: dict[DbtState, int] | None = None
    """Of a dbt job whose graph is known: how many of its nodes are in each state."""


class ItemView(Status):
    index: int
    item: JsonValue


class JobView(Status):
    name: str
    type: str
    after: list[str]
    optional: bool
    attempts: list[AttemptView]
    items: list[ItemView] | None = None


class RunSummary(BaseModel):
    id: UUID
    workflow: str
    version: int | None
    draft: bool
    state: State
    reason: str | None
    """In a list, a running run with no job at work has that of a job which waits."""
    cause: str
    trigger: str | None
    backfill: int | None
    parent_run: UUID | None
    plan_time: datetime
    timezone: str
    """That of its dates, in which its plan time is shown."""
    params: dict[str, str]
    run_as: str
    created_by: str
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    idle_seconds: float
    """Since its start, how long it has lain ended and then waited for a rerun's turn."""
    took_seconds: float | None
    """From its start to its end, without `idle_seconds`."""
    late_since: datetime | None


class RunView(RunSummary):
    project: str | None
    snapshot: str | None
    """The digest of the project's files that its script jobs start in."""
    commit: str | None
    """The one that its version was applied from."""
    clean: bool | None
    """Whether that version holds just what the commit does."""
    event: Event | None
    upstream: list[InputUpdates]
    """The updates that started it, for each input."""
    jobs: list[JobView]
    failed_jobs: list[str]
    """Those that fail the run, the cause first."""
    open_commands: list[OpenCommand]
    """Each cancel, rerun and mark that is recorded and has not been carried out."""
    holds_up: Downstream | None = None
    """Of a failed run: the tables and workflows that lack its work."""


def run_id_of(text: str) -> UUID:
    try:
        return UUID(text)
    except ValueError:
        raise not_found(f'run "{text}"') from None


async def find_run(db: Db, workspace: int, run_id: UUID) -> Row:
    if not (row := await RUN.first(db, run=run_id, workspace=workspace)):
        raise not_found(f'run "{run_id}"')
    return row


def summary_fields(row: Row, facts: WaitFacts, timezone: str) -> dict[str, object]:
    idle, start, end = row["idle"] or timedelta(), row["started_at"], row["ended_at"]
    return dict(row.items()) | {
        "timezone": timezone,
        "idle_seconds": idle.total_seconds(),
        "took_seconds": max((end - start - idle).total_seconds(), 0) if start and end else None,
        "draft": row["version"] is None,
        "reason": run_reason(row, facts),
        "backfill": row["backfill_id"] or None,
        "parent_run": row["parent_run_id"],
        "params": json.loads(row["params"]),
    }


async def view_of(
    db: Db,
    versions: VersionCache,
    row: Row,
    names: Collection[str] | None = None,
    facts: WaitFacts | None = None,
    *,
    looks_downstream: bool = False,
) -> RunView:
    """With `names`, it holds only those jobs. `facts` is given for a run that was just made."""
    plan = await versions.plan(db, row["version_id"], row["pins"])
    run = Run(plan, State(row["state"]), row["reason"])
    attempt_rows: defaultdict[str, list[Row]] = defaultdict(list)
    if row["revision"]:
        for record in await records_since(db, row["id"], 0):
            run.put(record)
        query = ATTEMPTS if names is None else ATTEMPTS_OF
        for attempt in await query.all(db, run=row["id"], names=list(names or ())):
            attempt_rows[attempt["job"]].append(attempt)
    commands = [] if facts else await open_commands(db, row["id"])
    facts = facts or await read_wait_facts(db, [row], executors_too=run.all_in_flight > 0)
    shown = [job for job in plan.workflow.jobs if names is None or job.name in names]
    rows_of = {job.name: attempt_rows.get(job.name, []) for job in shown}
    jobs = await without_stalling(
        lambda: [job_view(run, job, rows_of[job.name], facts) for job in shown],
        JOB_COST * (len(shown) + len(run.records)) // 2,
    )
    named = {job.name for job in jobs}
    jobs += (
        removed_job_view(name, rows) for name, rows in attempt_rows.items() if name not in named
    )
    if building := [job for job in jobs if job.type == "dbt" and job.attempts]:
        counts = await dbt_counts(db, row["id"], [job.name for job in building])
        for job in building:
            job.dbt_nodes = counts.get((job.name, WHOLE))
            for item in job.items or ():
                item.dbt_nodes = counts.get((job.name, item.index))
    commit = await commit_of(db, row["version_id"]) if plan.workflow.project else Commit()
    consumed = row["cause"] == "upstream" and await CONSUMED.value(db, run=row["id"])
    may_hold_up = looks_downstream and run.state is State.FAILED
    return RunView.model_validate(
        summary_fields(row, facts, plan.timezone)
        | commit._asdict()
        | {
            "project": plan.workflow.project,
            "snapshot": plan.workflow.snapshot,
            "jobs": jobs,
            "event": json.loads(row["event"] or "null"),
            "upstream": json.loads(consumed or "[]"),
            "failed_jobs": [job.job for job in failed_jobs(run)],
            "open_commands": commands,
            "holds_up": await held_up_by(db, versions, row, run) if may_hold_up else None,
        }
    )


def job_view(run: Run, job: Job, attempt_rows: list[Row], facts: WaitFacts) -> JobView:
    return JobView(
        name=job.name,
        type=job.type,
        after=job.after,
        optional=job.optional,
        attempts=[attempt_view(attempt) for attempt in attempt_rows],
        **job_status(run, job.name, attempt_rows, facts),
    )


def removed_job_view(name: str, attempt_rows: list[Row]) -> JobView:
    return JobView(
        name=name,
        type=attempt_rows[-1]["type"],
        after=[],
        optional=False,
        state=State.SKIPPED,
        reason="the version that was rerun does not have it",
        attempts=[attempt_view(attempt) for attempt in attempt_rows],
    )


def job_status(run: Run, name: str, attempt_rows: list[Row], facts: WaitFacts) -> dict[str, Any]:
    if name not in run.plan.jobs:
        return {"state": State.SKIPPED, "reason": "`only` leaves it out of this run"}
    latest = {attempt["item"]: attempt for attempt in attempt_rows}

    def status(record: JobRecord) -> dict[str, Any]:
        attempt = latest.get(record.item) if record.tries else None
        state = state_of(attempt) if attempt and record.in_flight else record.state
        return {
            "state": state,
            "reason": job_reason(run, record, state, attempt, facts),
            "mark": record.mark,
            "has_table": bool(attempt and attempt["has_table"]),
            "has_artifacts": bool(attempt and attempt["has_artifacts"]),
            **output_fields(attempt_output(attempt)),
        }

    record = run.get(name)
    if record.items is None:
        return status(record)
    items = [
        ItemView(index=item.item, item=json.loads(item.value or "null"), **status(item))
        for item in run.items(name)
    ]
    outputs = map(output_of, items)
    return (
        status(record)
        | {"items": items}
        | (output_fields(combined(outputs)) if record.ended else {})
    )


def attempt_output(attempt: Row | None) -> Output:
    return Output.model_validate_json((attempt and attempt["output"]) or "{}")


def output_of(item: ItemView) -> Output:
    if item.output_changed == "replaced":
        return Output.model_construct(value=item.output, replaced=True)
    return Output.model_construct(value=item.output, changed=item.output_changed)


def output_fields(output: Output) -> dict[str, Any]:
    return {"output": output.value, "output_changed": output.change}


def state_of(attempt: Row) -> State:
    if attempt["state"] == State.WAITING:  # for a connection, which its reason says
        return State.QUEUED
    stopping = attempt["stop"] and not attempt["ended_at"]
    return State.CANCELLING if stopping else State(attempt["state"])


def attempt_view(attempt: Row) -> AttemptView:
    return AttemptView.model_validate(
        dict(attempt.items())
        | {
            "item": None if attempt["item"] == WHOLE else attempt["item"],
            "state": state_of(attempt),
            "child_run": attempt["child_run_id"],
            "executor": attempt["committer"] or attempt["executor"],
            "interruption": interruption_of(attempt),
            **{key: json.loads(attempt[key] or "null") for key in ("question", "decision")},
            "has_output": attempt_output(attempt).value not in (None, ""),
        }
    )
