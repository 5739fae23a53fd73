"""The loop that applies the retention rules. Any number of supervisors may run it at once."""

import asyncio
import math
import time
from datetime import timedelta

import structlog
from prometheus_client import Counter

from headrace.service.loops import Wakeup, repeat
from headrace.service.metrics import LOOP_FAILURES
from headrace.service.settings import SupervisorSettings
from headrace.store.db.database import OUTAGES, Database
from headrace_supervisor.retention.batches import Rule
from headrace_supervisor.retention.rules import rules_for

PASSES_IN_A_RETENTION = 10
SHORTEST_PAUSE, LONGEST_PAUSE = 1.0, 600.0

DELETED = Counter("headrace_retention_deleted", "Rows that have passed their retention.", ["rule"])

log = structlog.get_logger()


class Retention:
    def __init__(self, database: Database, settings: SupervisorSettings) -> None:
        self._database = database
        self._rules = [rule for rule in rules_for(settings) if rule[-1]]
        kept = settings.retention.total_seconds() or math.inf
        self._pause = min(max(kept / PASSES_IN_A_RETENTION, SHORTEST_PAUSE), LONGEST_PAUSE)

    async def run(self) -> None:
        await repeat("retention", self._run_once, Wakeup(), OUTAGES)

    async def _run_once(self) -> float:
        for name, rule, kept in self._rules:
            try:
                await self._apply(name, rule, kept)
            except OUTAGES:
                raise
            except Exception:  # one bad rule or row stops no other
                LOOP_FAILURES.labels("retention").inc()
                log.exception("cannot delete what has passed its retention", table=name)
        return self._pause

    async def _apply(self, name: str, rule: Rule, kept: timedelta) -> None:
        deleted, began = 0, time.monotonic()
        async for count in rule(self._database, kept):
            deleted += count
            DELETED.labels(name).inc(count)
            await asyncio.sleep(time.monotonic() - began)  # at most half of one connection's time
            began = time.monotonic()
        if deleted:
            log.info("deleted what had passed its retention", table=name, rows=deleted)
