"""Gives up attempts that would be retried, once reports have not got through for too long."""

import asyncio
import math
import time
from collections.abc import Callable

from headrace_executor.processes.guard_client import Deadline
from headrace_executor.waits import wait_for

# Shares of the lease. The executor gives up before its guard does, so it knows why a job died.
EXECUTOR_SHARE = 0.7
GUARD_SHARE = 0.8
GUARD_SLACK = 0.05
HEARTBEATS_PER_LEASE = 8


class Lease:
    def __init__(
        self, on_expiry: Callable[[], None], tell_guard: Callable[[Deadline, float], None]
    ) -> None:
        self.seconds = 60.0
        self._on_expiry = on_expiry
        self._tell_guard = tell_guard
        self._heard = -math.inf
        self._deadline = math.inf
        self._guard_deadline = math.inf
        self._deadline_moved = asyncio.Event()

    def renew(self, sent: float) -> None:
        """A report that was sent at this time has reached the broker."""
        self.check()
        self._count_from(max(self._heard, sent))

    def shorten(self, unheard_for: float) -> None:
        """The supervisors are running, and say that they have had no report for this long."""
        self._count_from(min(self._heard, time.monotonic() - unheard_for))

    def _count_from(self, heard: float) -> None:
        self._heard = heard
        deadline = heard + EXECUTOR_SHARE * self.seconds
        if deadline < self._deadline:
            self._deadline_moved.set()
        self._deadline = deadline
        for_guard = self._heard + GUARD_SHARE * self.seconds
        if abs(for_guard - self._guard_deadline) > GUARD_SLACK * self.seconds:
            self._guard_deadline = for_guard
            self._tell_guard("lease", for_guard)

    def check(self) -> None:
        """Give up now, if it is time: after a freeze, the timer may not be the first to run."""
        if time.monotonic() >= self._deadline:
            self._deadline = math.inf
            self._on_expiry()

    async def watch(self) -> None:
        while True:
            self._deadline_moved.clear()
            now = time.monotonic()
            self._tell_guard("alive", now + self.seconds)
            await wait_for(
                self._deadline_moved, min(self._deadline - now, self.seconds / HEARTBEATS_PER_LEASE)
            )
            self.check()
