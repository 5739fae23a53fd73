"""Runs as lists show them. One that is running but has no job at work says what it waits for."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from sqlalchemy import and_, select, true

from headrace.runs.run import WHOLE, Record, Run
from headrace.runs.states import State
from headrace.store.catalog import Versions
from headrace.store.query import Db, Query, Row, any_of
from headrace.store.tables import among, attempts, jobs, runs
from headrace_api.reasons import Surroundings, job_reason, surroundings_of
from headrace_api.run_views import SHOWN, RunSummary, state_of, summary_fields
from headrace_api.zones import zones_of_runs

_its_last = and_(
    *(attempts.c[name] == jobs.c[name] for name in ("run_id", "job", "item")),
    attempts.c.number == jobs.c.attempts,
    jobs.c.tries > 0,
)
_is_remote = attempts.c.handle.is_not(None) & attempts.c.ended_at.is_(None)
_is_held = attempts.c.executor.is_not(None) & attempts.c.ended_at.is_(None)
_busiest = (
    select(*SHOWN, _is_remote.label("is_remote"))
    .add_columns(*(jobs.c[name].label(f"job_{name}") for name in Record._fields))
    .select_from(jobs.outerjoin(attempts, _its_last))
    .where(
        jobs.c.run_id == runs.c.id,
        jobs.c["items"].is_(None),
        jobs.c.ready | among(jobs.c.state, State.QUEUED, State.RETRYING, State.CANCELLING),
    )
    .order_by(
        (_is_remote | _is_held).desc(),
        jobs.c.ready,
        attempts.c.note.is_not(None),
        among(attempts.c.state, State.QUEUED).desc(),
        jobs.c.job,
        jobs.c.item,
    )
    .limit(1)
    .correlate(runs)
    .lateral()
)
# Of each run, a job that is at work if it has one, and else one that waits.
BUSIEST = Query(
    select(runs.c.id.label("run"), _busiest)
    .select_from(runs.join(_busiest, true()))
    .where(runs.c.id == any_of("runs", runs.c.id))
)


async def summaries(db: Db, versions: Versions, rows: Sequence[Row]) -> list[RunSummary]:
    running = [row for row in rows if row["state"] == State.RUNNING]
    around = await surroundings_of(db, rows, executors_too=bool(running))
    zones = await zones_of_runs(db, versions, rows)
    waits = await why_they_wait(db, versions, running, around) if running else {}
    return [
        RunSummary.model_validate(
            summary_fields(row, around, zones[row["id"]])
            | ({"reason": waits[row["id"]]} if row["id"] in waits else {})
        )
        for row in rows
    ]


async def why_they_wait(
    db: Db, versions: Versions, running: list[Row], around: Surroundings
) -> dict[UUID, str]:
    by_id, reasons = {row["id"]: row for row in running}, {}
    await versions.load(db, (row["version_id"] for row in running))
    for found in await BUSIEST.all(db, runs=list(by_id)):
        row = by_id[found["run"]]
        with suppress(ValueError, KeyError):  # a run whose version is unreadable is still listed
            plan = await versions.plan(db, row["version_id"], row["pins"])
            if reason := why_it_waits(Run(plan, State.RUNNING, None), found, around):
                reasons[row["id"]] = reason
    return reasons


def why_it_waits(run: Run, found: Row, around: Surroundings) -> str | None:
    record = Record(*(found[f"job_{name}"] for name in Record._fields))
    record, attempt = record._replace(state=State(record.state)), found if found["id"] else None
    run.put(record)
    state = state_of(attempt) if attempt and record.in_flight else record.state
    reason = None if found["is_remote"] else job_reason(run, record, state, attempt, around)
    item = "" if record.item == WHOLE else f", item {record.item}"
    return reason and f'job "{record.job}"{item}: {reason}'
