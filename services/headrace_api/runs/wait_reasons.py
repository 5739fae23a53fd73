"""Explains why a run or a job waits. It is worked out when asked, so it is never stale."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, timedelta

from sqlalchemy import select

from headrace.definitions.jobs import WITHOUT_RUNNER
from headrace.runs.run import JobRecord, Run
from headrace.runs.states import State, Stop
from headrace.store.db.query import Db, Query, Row, any_of
from headrace.store.tables import NOW, definitions, installation, run_is_active, runs
from headrace_api.executors.registry import ExecutorView, live_executors
from headrace_api.runs.connection_use import Occupancy, occupancy_of

SUPERVISOR_SILENCE = timedelta(seconds=10)
NAMED = 3
NO_SUPERVISOR = "no supervisor is at work, or it cannot reach the broker"

_supervised = select(installation.c.probed_at > NOW - SUPERVISOR_SILENCE).scalar_subquery()
_active = select(runs.c.id).where(runs.c.definition_id == definitions.c.id, run_is_active)
LIMIT_FACTS = (
    definitions.c.max_active_runs,
    _active.limit(1).scalar_subquery().label("in_the_way"),
    _supervised.label("supervised"),
)
LIMITS = Query(
    select(definitions.c.id, *LIMIT_FACTS).where(
        definitions.c.id == any_of("ids", definitions.c.id)
    )
)


@dataclass(slots=True)
class WaitFacts:
    limits: dict[int, Row] = field(default_factory=dict)
    executors: list[ExecutorView] = field(default_factory=list)
    connections: Occupancy = field(default_factory=Occupancy)
    supervised: bool = True


async def read_wait_facts(db: Db, rows: Sequence[Row], *, executors_too: bool = False) -> WaitFacts:
    facts = WaitFacts()
    if ids := {row["definition_id"] for row in rows if not row["ended_at"]}:
        facts.limits = {row["id"]: row for row in await LIMITS.all(db, ids=list(ids))}
        facts.supervised = all(row["supervised"] for row in facts.limits.values())
    if executors_too:
        facts.executors = await live_executors(db)
    if executors_too and rows:
        facts.connections = await occupancy_of(db, rows[0]["workspace_id"])
    return facts


def run_reason(row: Row, facts: WaitFacts) -> str | None:
    if row["state"] != State.WAITING:
        reason: str | None = row["reason"]
        return reason
    limit = facts.limits[row["definition_id"]]
    most, other = limit["max_active_runs"], limit["in_the_way"]
    if row["backfill_id"] and other:
        return f"it waits its turn in backfill {row['backfill_id']}; run {other} is active"
    if most and other:
        return f"max_active_runs is {most}, and run {other} is active"
    return "it is about to start" if facts.supervised else NO_SUPERVISOR


def job_reason(
    run: Run, record: JobRecord, state: State, attempt: Row | None, facts: WaitFacts
) -> str | None:
    if state is State.WAITING:
        return why_waiting(run, record)
    if attempt is None:
        return record.reason
    if attempt["settle_by"] and not attempt["ended_at"]:
        return why_unsettled(attempt)
    match state:
        case State.QUEUED:
            return why_unstarted(attempt, facts)
        case State.RETRYING if attempt["due_at"]:
            when = attempt["due_at"].astimezone(UTC).isoformat(timespec="seconds")
            return f"{record.reason} (attempt {attempt['number'] + 1} is at {when})"
        case State.CANCELLING if attempt["stop"] == Stop.TIMEOUT:
            return "it has timed out, and is being stopped"
        case State.RUNNING if attempt["child_run_id"]:
            return f"waits for run {attempt['child_run_id']}"
        case State.RUNNING if not attempt["executor"]:
            return attempt["note"] or "it goes on elsewhere, and is polled"
        case State.RUNNING if attempt["note"] and not attempt["container_attempt"]:
            return str(attempt["note"])
    return record.reason


def interruption_of(attempt: Row) -> str | None:
    if not attempt["interruption"]:
        return None
    return str(json.loads(attempt["interruption"])["error"] or "it was stopped as it committed")


def why_unsettled(attempt: Row) -> str:
    until = attempt["settle_by"].astimezone(UTC).isoformat(timespec="seconds")
    asking = f"its database is asked whether it committed, until {until}"
    return "; ".join(filter(None, (interruption_of(attempt), asking, attempt["note"])))


def why_waiting(run: Run, record: JobRecord) -> str:
    plan = run.plan
    if run.state is State.WAITING:
        return "the run waits its turn" if run.records else "the run has not started"
    if record.ready:
        parallel = plan.jobs[record.job].max_parallel
        if parallel and run.in_flight[record.job] >= parallel:
            return f"max_parallel is {parallel}, and that many items are active"
        return f"max_active_jobs is {plan.workflow.max_active_jobs}, and that many jobs are active"
    names = [name for name in plan.upstream[record.job] if not run.get(name).ended]
    others = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
    return f"waits for {', '.join(names[:NAMED])}{others}"


def why_unstarted(attempt: Row, facts: WaitFacts) -> str:
    job_type, pool = attempt["type"], attempt["pool"]
    if (
        attempt["state"] == State.WAITING
        and facts.supervised
        and executors_for(job_type, pool, facts)
    ):
        return facts.connections.why_waiting(attempt["connections"])
    return why_queued(job_type, pool, facts)


def executors_for(job_type: str, pool: str, facts: WaitFacts) -> list[ExecutorView]:
    return [e for e in facts.executors if e.pool == pool and job_type in e.types and not e.draining]


def why_queued(job_type: str, pool: str, facts: WaitFacts) -> str:
    if not facts.supervised:
        return NO_SUPERVISOR
    if job_type in WITHOUT_RUNNER:
        return "it is about to start"
    lane = f"for {job_type} in pool {pool}"
    if not (able := executors_for(job_type, pool, facts)):
        return f"no executor {lane}"
    if all(executor.running >= executor.slots for executor in able):
        return f"all {sum(executor.slots for executor in able)} slots {lane} are busy"
    return f"an executor {lane} has been asked to take it"
