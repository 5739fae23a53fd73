"""Loops that sleep until they are woken or their time comes, and that outlive any one failure."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from headrace.service.cancellation import keeping_cancellation
from headrace.service.metrics import LOOP_FAILURES

PAUSE_AFTER_FAILURE = 0.25

log = structlog.get_logger()


class Wakeup:
    """Wakes one loop. A ring while the loop is at work makes it go round once more."""

    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(seconds, self._rung.set)
        try:
            await self._rung.wait()
        finally:
            timer.cancel()
        self._rung.clear()


async def repeat(
    turn: Callable[[], Awaitable[float]], bell: Wakeup, outages: tuple[type[Exception], ...]
) -> None:
    """Take turns for ever. Each returns the longest that the loop may then sleep."""
    last_error, failures = None, LOOP_FAILURES.labels(turn.__qualname__.partition(".")[0].lower())
    while True:
        try:
            with keeping_cancellation():
                pause = await turn()
            await bell.wait(pause)
            last_error = None
        except Exception as error:
            failures.inc()
            if repr(error) != last_error:
                details = {"error": repr(error), "exc_info": not isinstance(error, outages)}
                log.warning("will try again", loop=turn.__qualname__, **details)
            last_error = repr(error)
            await asyncio.sleep(PAUSE_AFTER_FAILURE)
