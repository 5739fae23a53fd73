"""Builds the summaries of runs that lists show, each with the reason why it waits."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, select, true
from sqlalchemy.sql.selectable import LateralFromClause

from headrace.runs.run import WHOLE, JobRecord, Run
from headrace.runs.states import State
from headrace.store.db.query import Batch, Db, Query, Row
from headrace.store.tables import among, attempts, jobs, runs
from headrace.store.version_cache import VersionCache
from headrace_api.runs.time_zones import zones_of_runs
from headrace_api.runs.views import SHOWN, RunSummary, state_of, summary_fields
from headrace_api.runs.wait_reasons import WaitFacts, job_reason, read_wait_facts

ASKED = Batch("asked", runs.c.id)


def last_attempt(*columns: ColumnElement[Any]) -> LateralFromClause:
    """Of a row of `jobs`. As a plain join, a large run would cost the square of its size."""
    its_own = (attempts.c[name] == jobs.c[name] for name in ("run_id", "job", "item"))
    found = select(*columns).where(*its_own, attempts.c.number == jobs.c.attempts, jobs.c.tries > 0)
    return found.limit(1).correlate(jobs).lateral()


_is_open = attempts.c.ended_at.is_(None)
_attempt = last_attempt(
    *SHOWN,
    (_is_open & attempts.c.handle.is_not(None)).label("is_remote"),
    (_is_open & attempts.c.executor.is_not(None)).label("is_held"),
)
_busiest = (
    select(_attempt, *(jobs.c[name].label(f"job_{name}") for name in JobRecord._fields))
    .select_from(jobs.outerjoin(_attempt, true()))
    .where(
        jobs.c.run_id == ASKED.c.id,
        jobs.c["items"].is_(None),
        jobs.c.ready | among(jobs.c.state, State.QUEUED, State.RETRYING, State.CANCELLING),
    )
    .order_by(
        (_attempt.c.is_remote | _attempt.c.is_held).desc().nulls_last(),
        jobs.c.ready,
        _attempt.c.note.is_not(None),
        among(jobs.c.state, State.RETRYING),
        jobs.c.job,
        jobs.c.item,
    )
    .limit(1)
    .correlate(ASKED.table)
    .lateral()
)
# Of each run, a job that is at work if it has one, and else one that waits.
BUSIEST = Query(
    select(ASKED.c.id.label("run"), _busiest).select_from(ASKED.table.join(_busiest, true()))
)


async def summaries(db: Db, versions: VersionCache, rows: Sequence[Row]) -> list[RunSummary]:
    running = [row for row in rows if row["state"] == State.RUNNING]
    facts = await read_wait_facts(db, rows, executors_too=bool(running))
    zones = await zones_of_runs(db, versions, rows)
    waits = await why_they_wait(db, versions, running, facts) if running else {}
    return [
        RunSummary.model_validate(
            summary_fields(row, facts, zones[row["id"]])
            | ({"reason": waits[row["id"]]} if row["id"] in waits else {})
        )
        for row in rows
    ]


async def why_they_wait(
    db: Db, versions: VersionCache, running: list[Row], facts: WaitFacts
) -> dict[UUID, str]:
    by_id, reasons = {row["id"]: row for row in running}, {}
    await versions.load(db, (row["version_id"] for row in running))
    for found in await BUSIEST.all(db, **ASKED.of((id_,) for id_ in by_id)):
        row = by_id[found["run"]]
        with suppress(ValueError, KeyError):  # a run whose version is unreadable is still listed
            plan = await versions.plan(db, row["version_id"], row["pins"])
            if reason := why_it_waits(Run(plan, State.RUNNING, None), found, facts):
                reasons[row["id"]] = reason
    return reasons


def why_it_waits(run: Run, found: Row, facts: WaitFacts) -> str | None:
    record = JobRecord(*(found[f"job_{name}"] for name in JobRecord._fields))
    record, attempt = record._replace(state=State(record.state)), found if found["id"] else None
    run.put(record)
    state = state_of(attempt) if attempt and record.in_flight else record.state
    reason = None if found["is_remote"] else job_reason(run, record, state, attempt, facts)
    item = "" if record.item == WHOLE else f", item {record.item}"
    return reason and f'job "{record.job}"{item}: {reason}'
