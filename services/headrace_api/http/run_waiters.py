"""Requests that wait for news of a run."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from uuid import UUID

from headrace.service.loops import Wakeup

RECHECK = 5.0  # in case the connection that brings the news has silently died


class RunWaiters:
    def __init__(self) -> None:
        self._bells: defaultdict[str, set[Wakeup]] = defaultdict(set)
        self.closed = False

    def wake(self, run: str | None) -> None:
        """Wake those who wait on a run or, given None, everyone."""
        for bells in self._bells.values() if run is None else [self._bells.get(run, set())]:
            for bell in bells:
                bell.wake()

    def close(self) -> None:
        self.closed = True
        self.wake(None)

    async def until(self, run: UUID, seconds: float, done: Callable[[], Awaitable[bool]]) -> bool:
        """Ask `done` now and after each piece of news, until it says yes or the time is up."""
        bell, key, loop = Wakeup(), str(run), asyncio.get_running_loop()
        deadline = loop.time() + seconds
        self._bells[key].add(bell)
        try:
            while not await done():
                if self.closed or (left := deadline - loop.time()) <= 0:
                    return False
                await bell.wait(min(left, RECHECK))
            return True
        finally:
            self._bells[key].discard(bell)
            if not self._bells[key]:
                del self._bells[key]
