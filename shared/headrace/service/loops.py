"""Loops that sleep until they are woken or their time comes, and that outlive any one failure."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from headrace.service.cancellation import keeping_cancellation
from headrace.service.metrics import LOOP_FAILURES

PAUSE_AFTER_FAILURE = 0.25
IDLE = 3600.0
"""The pause of a loop that has nothing to do until it is woken."""

log = structlog.get_logger()


class Wakeup:
    """Wakes one loop. If the loop is busy just then, it runs once more when it has finished."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def wake(self) -> None:
        self._event.set()

    async def wait(self, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(seconds, self._event.set)
        try:
            await self._event.wait()
        finally:
            timer.cancel()
        self._event.clear()


async def repeat(
    name: str,
    run_once: Callable[[], Awaitable[float]],
    wakeup: Wakeup,
    outages: tuple[type[Exception], ...],
) -> None:
    """Call `run_once` for ever. It returns the seconds to sleep, which `wakeup` can cut short.

    `name` is the `loop` label of the failure metric. `outages` are logged without a traceback.
    """
    last_error, failures = None, LOOP_FAILURES.labels(name)
    while True:
        try:
            with keeping_cancellation():
                pause = await run_once()
            await wakeup.wait(pause)
            last_error = None
        except Exception as error:
            failures.inc()
            if repr(error) != last_error:
                details = {"error": repr(error), "exc_info": not isinstance(error, outages)}
                log.warning("will try again", loop=name, **details)
            last_error = repr(error)
            await asyncio.sleep(PAUSE_AFTER_FAILURE)
