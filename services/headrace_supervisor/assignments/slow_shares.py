"""Bounds how long a reply, and so every other report, waits for slow templates."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from uuid import UUID

from headrace.broker.messages import Work
from headrace.service.long_work import hurried
from headrace.store.db.query import Row
from headrace.templates.limits import TakesLong


class SlowShares:
    """One reply waits for the slow templates of only one attempt of each workflow."""

    def __init__(self) -> None:
        self._used: set[int] = set()
        self._slow_jobs: set[tuple[UUID, str]] = set()

    async def build(self, row: Row, build: Callable[[], Awaitable[Work]]) -> Work:
        """Raises TakesLong if the attempt is left for another reply."""
        if not row.get("picked"):  # it was not in the queue
            return await build()
        if (job := (row["run_id"], row["job"])) in self._slow_jobs:
            raise TakesLong
        with suppress(TakesLong), hurried():
            return await build()
        if row["definition_id"] in self._used:
            self._slow_jobs.add(job)
            raise TakesLong
        self._used.add(row["definition_id"])
        return await build()
