"""Wakes the supervisors once for a burst of new runs, not once for each run.

A notification wakes every listener, and makes commits take turns where they could share a flush.
"""

import asyncio
import time

from sqlalchemy import func, select

from headrace.service.loops import IDLE, Wakeup, repeat
from headrace.store.db.database import OUTAGES, WORK, Database
from headrace.store.db.query import Query

BURST_GAP = 0.01
GATHER = 0.03

NOTIFY = Query(select(func.pg_notify(WORK, "")))


class SupervisorWakeups:
    """A lost notification costs a second, since supervisors also poll."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._wakeup = Wakeup()
        self._last_run = 0.0

    def in_burst(self) -> bool:
        """Ask for each new run. If so, make it without a notification and then call `wake_soon`."""
        before, self._last_run = self._last_run, time.monotonic()
        return self._last_run - before < BURST_GAP

    def wake_soon(self) -> None:
        self._wakeup.wake()

    async def run(self) -> None:
        await repeat("nudges", self._turn, self._wakeup, OUTAGES)

    async def _turn(self) -> float:
        async with self._database.connection() as db:
            await NOTIFY.run(db)
        await asyncio.sleep(GATHER)
        return IDLE
