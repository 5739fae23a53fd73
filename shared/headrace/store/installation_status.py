"""Counts queued and running work, executors and backlogs, from partial indexes alone."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, func, select

from headrace.definitions.jobs import WITHOUT_RUNNER
from headrace.store.db.query import Db, Query, Row
from headrace.store.health import count_of_failing
from headrace.store.tables import (
    alerts,
    among,
    attempt_is_queued,
    attempt_is_running,
    attempts,
    executors,
    installation,
    openlineage_events,
    run_ends,
    run_is_active,
    run_is_waiting,
    runs,
    schedules,
    watches,
)

SOON = timedelta(seconds=2)


def _age(time: ColumnElement[Any], *where: ColumnElement[bool]) -> ColumnElement[Any]:
    """Of the oldest such row. Null if there is none."""
    return select(func.now() - func.min(time)).where(*where).scalar_subquery()


def _count(column: ColumnElement[Any], *where: ColumnElement[bool]) -> ColumnElement[int]:
    return select(func.count(column)).where(*where).scalar_subquery()


_queue_key = attempts.c["pool", "type"]
_has_runner = ~among(attempts.c.type, *WITHOUT_RUNNER)
_queues = (
    select(*_queue_key, func.count().label("queued"), func.min(attempts.c.id).label("first"))
    .where(attempt_is_queued, _has_runner)
    .group_by(*_queue_key)
    .subquery()
)
_its_age = select(func.now() - attempts.c.queued_at).where(attempts.c.id == _queues.c.first)
QUEUED = Query(select(*_queues.c["pool", "type", "queued"], _its_age.scalar_subquery()))
_is_held = attempts.c.executor.is_not(None)
RUNNING = Query(
    select(
        *_queue_key,
        func.count().filter(_is_held, attempts.c.handle.is_(None)),
        func.count().filter(~_is_held, attempts.c.due_at < func.now() + SOON),
    )
    .where(attempt_is_running, _has_runner)
    .group_by(*_queue_key)
)
EXECUTORS = Query(
    select(*executors.c["pool", "types", "slots"]).where(~executors.c.gone, ~executors.c.draining)
)
_undelivered = alerts.c.due_at.is_not(None)


def _runs(state: ColumnElement[bool]) -> ColumnElement[int]:
    """Errands are subtracted, since no partial index tells them from other runs."""
    errands = _count(watches.c.run_id, watches.c.run_id == runs.c.id, state)
    return _count(runs.c.definition_id, state) - errands


TOTALS = Query(
    select(
        _runs(run_is_waiting).label("waiting"),
        _runs(run_is_active).label("running"),
        count_of_failing.label("failing"),
        _age(schedules.c.due_at, schedules.c.due_at <= func.now()).label("schedule_lag"),
        _age(installation.c.scheduled_at).label("scheduler_silence"),
        _age(installation.c.probed_at).label("supervisor_silence"),
        _count(alerts.c.due_at, _undelivered).label("alerts"),
        _age(alerts.c.created_at, _undelivered).label("oldest_of_alerts"),
        _count(run_ends.c.id).label("outcomes"),
        _age(run_ends.c.at).label("oldest_of_outcomes"),
        _count(openlineage_events.c.id).label("openlineage"),
        _age(openlineage_events.c.at).label("oldest_of_openlineage"),
        func.pg_database_size(func.current_database()).label("bytes"),
    )
)


@dataclass(slots=True)
class QueueStatus:
    """One type of job in one pool."""

    queued: int = 0
    oldest: timedelta = timedelta()
    running: int = 0
    executors: int = 0


@dataclass(frozen=True, slots=True)
class InstallationStatus:
    queues: dict[tuple[str, str], QueueStatus]
    slots: Counter[str]
    totals: Row


async def read_installation_status(db: Db) -> InstallationStatus:
    queues: defaultdict[tuple[str, str], QueueStatus] = defaultdict(QueueStatus)
    slots: Counter[str] = Counter()
    for pool, types, size in await EXECUTORS.all(db):
        slots[pool] += size
        for job_type in types:
            queues[pool, job_type].executors += 1
    for pool, job_type, queued, age in await QUEUED.all(db):
        queue = queues[pool, job_type]
        queue.queued, queue.oldest = queued, age
    for pool, job_type, running, due_a_poll in await RUNNING.all(db):
        queue = queues[pool, job_type]
        queue.running = running
        if not queue.executors:  # so that a pool that is scaled to zero wakes for it
            queue.queued += due_a_poll
    return InstallationStatus(dict(queues), slots, await TOTALS.one(db))
