"""Explains why a run or a job waits. It is worked out when asked, so it is never stale."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, timedelta
from itertools import groupby
from uuid import UUID

from sqlalchemy import select

from headrace.definitions.jobs import WITHOUT_RUNNER
from headrace.definitions.problems import some_of
from headrace.runs.listed_items import waits_for_its_turn
from headrace.runs.run import JobRecord, Run
from headrace.runs.states import State, Stop
from headrace.store.db.query import Db, Query, Row, any_of
from headrace.store.runs.connection_limits import limits_of
from headrace.store.tables import NOW, definitions, installation, run_is_active, runs
from headrace.store.upstream.prerequisites import STILL_OPEN
from headrace_api.executors.registry import ExecutorView, live_executors
from headrace_api.runs.connection_holders import ConnectionHolder, holders_in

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
    connection_limits: dict[str, int] = field(default_factory=dict)
    holders: dict[str, list[ConnectionHolder]] = field(default_factory=dict)
    prerequisites: dict[UUID, Row] = field(default_factory=dict)
    supervised: bool = True


async def read_wait_facts(db: Db, rows: Sequence[Row], *, executors_too: bool = False) -> WaitFacts:
    facts = WaitFacts()
    if ids := {row["definition_id"] for row in rows if not row["ended_at"]}:
        facts.limits = {row["id"]: row for row in await LIMITS.all(db, ids=list(ids))}
        facts.supervised = all(row["supervised"] for row in facts.limits.values())
    if queued := [row["id"] for row in rows if row["backfill_id"] and not row["ended_at"]]:
        facts.prerequisites = {row["run_id"]: row for row in await STILL_OPEN.all(db, ids=queued)}
    if executors_too:
        facts.executors = await live_executors(db)
    if executors_too and rows:
        facts.connection_limits = await limits_of(db, rows[0]["workspace_id"])
    if facts.connection_limits:
        facts.holders = await holders_in(db, rows[0]["workspace_id"])
    return facts


def run_reason(row: Row, facts: WaitFacts) -> str | None:
    if row["state"] != State.WAITING:
        reason: str | None = row["reason"]
        return reason
    limit = facts.limits[row["definition_id"]]
    most, other = limit["max_active_runs"], limit["in_the_way"]
    if earlier := facts.prerequisites.get(row["id"]):
        which = f'run {earlier["id"]} of "{earlier["workflow"]}"'
        return f"in backfill {row['backfill_id']}, it comes after {which}"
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
    if state is State.RUNNING and attempt["has_pending_outcome"]:
        return "its work is over, and its outcome is being recorded"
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
        parallel = plan.jobs[record.job].items_at_once
        if parallel and run.in_flight[record.job] >= parallel:
            return f"max_parallel is {parallel}, and that many items are active"
        return f"max_active_jobs is {plan.workflow.max_active_jobs}, and that many jobs are active"
    if waits_for_its_turn(record):
        return "waits for the table before it"
    names = [name for name in plan.upstream[record.job] if not run.get(name).ended]
    return f"waits for {some_of(names, NAMED)}" if names else "it is being prepared"


def why_unstarted(attempt: Row, facts: WaitFacts) -> str:
    job_type, pool = attempt["type"], attempt["pool"]
    if (
        attempt["state"] == State.WAITING
        and facts.supervised
        and executors_for(job_type, pool, facts)
    ):
        return why_without_place(attempt["connections"] or (), facts)
    return why_queued(job_type, pool, facts)


def why_without_place(connections: Sequence[str], facts: WaitFacts) -> str:
    limited, full = [], []
    for name in (name for name in connections if name in facts.connection_limits):
        most, holders = facts.connection_limits[name], facts.holders.get(name, [])
        limited.append(title := f'connection "{name}" (max_active_jobs is {most})')
        if len(holders) >= most:
            full.append(f"{title}, in use by {holders_in_words(holders)}")
    if full:
        return "waits for " + "; and for ".join(full)
    if limited:
        return f"waits its turn for {' and '.join(limited)}, behind the jobs that were there first"
    return "it is about to be queued"


def holders_in_words(holders: Sequence[ConnectionHolder]) -> str:
    named = ", ".join(
        f'{" and ".join(map(holder_in_words, own))} of "{workflow}" (run {run})'
        if run
        else "a test or a sample"
        for (workflow, run), own in groupby(holders[:NAMED], lambda each: (each.workflow, each.run))
    )
    return f"{named} and {len(holders) - NAMED} more" if len(holders) > NAMED else named


def holder_in_words(holder: ConnectionHolder) -> str:
    item = "" if holder.item is None else f"item {holder.item} of "
    return f'{item}job "{holder.job}"{"" if holder.started else " (queued for a slot)"}'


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
