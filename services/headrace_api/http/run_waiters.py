"""Lets a request wait until a run changes."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from uuid import UUID

from headrace.service.loops import Wakeup

RECHECK = 5.0  # in case the connection that brings the news has silently died


class RunWaiters:
    def __init__(self) -> None:
        self._wakeups: defaultdict[str, set[Wakeup]] = defaultdict(set)
        self.closed = False

    def wake(self, run: str | None) -> None:
        """Wake those who wait on a run or, given None, everyone."""
        for wakeups in self._wakeups.values() if run is None else [self._wakeups.get(run, set())]:
            for wakeup in wakeups:
                wakeup.wake()

    def close(self) -> None:
        self.closed = True
        self.wake(None)

    async def until(self, run: UUID, seconds: float, done: Callable[[], Awaitable[bool]]) -> bool:
        """Ask `done` now and after each piece of news, until it says yes or the time is up."""
        wakeup, key, loop = Wakeup(), str(run), asyncio.get_running_loop()
        deadline = loop.time() + seconds
        self._wakeups[key].add(wakeup)
        try:
            while not await done():
                if self.closed or (left := deadline - loop.time()) <= 0:
                    return False
                await wakeup.wait(min(left, RECHECK))
            return True
        finally:
            self._wakeups[key].discard(wakeup)
            if not self._wakeups[key]:
                del self._wakeups[key]
