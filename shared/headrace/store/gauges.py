"""The installation's Prometheus metrics. They come from Postgres, so all replicas agree."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy import func, select

from headrace.service.metrics import pool_labels
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Query, Row
from headrace.store.freshness import count_of_stale
from headrace.store.installation_status import (
    InstallationStatus,
    QueueStatus,
    read_installation_status,
)
from headrace.store.tables import watches
from headrace.store.watches.replication_slots import ALL_SLOTS, slot_view

FRESH_FOR = 5.0
PATIENCE = 4.0
OUTBOXES = ("alerts", "outcomes", "openlineage")
OF_A_SLOT = {
    "retained_bytes": "How much of its source's log a replication slot holds back.",
    "max_retained_bytes": "Beyond this, it is dropped.",
    "lag_bytes": "How much of that log its target has not reached.",
    "lag_seconds": "How far its target was behind when it was last read.",
}

STALE = Query(count_of_stale)
FAILING_WATCHES = Query(
    select(watches.c.kind, func.count().filter(watches.c.failures > 0)).group_by(watches.c.kind)
)


class InstallationMetrics:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._turn = asyncio.Lock()
        self._text, self._stale_at = b"", 0.0

    async def text(self) -> bytes:
        """Empty while Postgres is away: no figure is better than an old one."""
        async with self._turn:
            if time.monotonic() >= self._stale_at:
                self._text = b""
                with suppress(*OUTAGES):
                    async with asyncio.timeout(PATIENCE), self._database.connection() as db:
                        status = await read_installation_status(db)
                        slots, failing = await ALL_SLOTS.all(db), await FAILING_WATCHES.all(db)
                        self._text = generate_latest(
                            Gauges(status, slots, failing, await STALE.value(db))
                        )
                self._stale_at = time.monotonic() + FRESH_FOR
            return self._text


class Gauges:
    def __init__(
        self, status: InstallationStatus, slots: list[Row], failing: list[Row], stale: int
    ) -> None:
        self._stale = stale
        self._status = status
        self._slots = slots
        self._failing = failing

    def collect(self) -> Iterator[Metric]:
        yield from self._of_pools()
        yield from self._of_watches()
        totals = self._status.totals
        yield gauge(
            "runs",
            "Runs that have not ended.",
            {(state,): totals[state] for state in ("waiting", "running")},
            "state",
        )
        words = "Workflows whose latest plan time has failed."
        yield gauge("workflows_failing", words, {(): totals["failing"]})
        yield gauge("tables_stale", "Tables that are past their fresh_within.", {(): self._stale})
        yield gauge(
            "outbox_pending",
            "What has yet to be delivered.",
            {(kind,): totals[kind] for kind in OUTBOXES},
            "kind",
        )
        yield gauge(
            "outbox_oldest_seconds",
            "How long the oldest of that has waited.",
            {(kind,): seconds(totals[f"oldest_of_{kind}"]) for kind in OUTBOXES},
            "kind",
        )
        yield gauge(
            "schedule_lag_seconds",
            "How long the earliest fire that has not been dealt with has been due.",
            {(): seconds(totals["schedule_lag"])},
        )
        if (silence := totals["scheduler_silence"]) is not None:
            words = "The time since a scheduler last showed that it was at work."
            yield gauge("scheduler_silence_seconds", words, {(): seconds(silence)})
        yield gauge("database_bytes", "The size of Headrace's database.", {(): totals["bytes"]})

    def _of_watches(self) -> Iterator[Metric]:
        counts = {"trigger": 0, "wait": 0, "replication_slot": 0} | {
            row[0]: row[1] for row in self._failing
        }
        words = "Triggers on files, waits for files and replication slots whose last look failed."
        yield gauge("watches_failing", words, {(kind,): n for kind, n in counts.items()}, "kind")
        slots = [slot_view(row) for row in self._slots]
        for field, words in OF_A_SLOT.items():
            values: dict[tuple[str, ...], float] = {
                (slot.name,): value for slot in slots if (value := getattr(slot, field)) is not None
            }
            yield gauge(f"replication_slot_{field}", words, values, "name")

    def _of_pools(self) -> Iterator[Metric]:
        label = pool_labels()
        queues: dict[tuple[str, ...], QueueStatus] = {}
        slots: dict[tuple[str, ...], float] = {}
        for pool, size in sorted(self._status.slots.items()):  # first, so they keep their names
            slots[label(pool),] = slots.get((label(pool),), 0) + size
        for (pool, job_type), part in sorted(self._status.queues.items()):
            queue = queues.setdefault((label(pool), job_type), QueueStatus())
            queue.queued += part.queued
            queue.running += part.running
            queue.executors += part.executors
            queue.oldest = max(queue.oldest, part.oldest)
        yield gauge("pool_slots", "The slots of the executors that take work.", slots, "pool")
        for name, field, words in (
            ("attempts_queued", "queued", "Attempts that wait for an executor."),
            ("attempts_running", "running", "Attempts that hold a slot, and containers."),
            ("executors", "executors", "Executors that take such work."),
        ):
            values = {key: getattr(queue, field) for key, queue in queues.items()}
            yield gauge(name, words, values, "pool", "type")
        ages = {key: seconds(queue.oldest) for key, queue in queues.items()}
        words = "How long the oldest queued attempt has waited."
        yield gauge("queue_oldest_seconds", words, ages, "pool", "type")


def gauge(name: str, words: str, values: dict[tuple[str, ...], float], *labels: str) -> Metric:
    family = GaugeMetricFamily(f"headrace_{name}", words, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def seconds(age: timedelta | None) -> float:
    return max(age.total_seconds(), 0) if age else 0
