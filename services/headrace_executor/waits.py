"""Waits with a time limit, through a cancellation, or for several tasks at once."""

import asyncio
import contextlib
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


async def wait_for(event: asyncio.Event, seconds: float) -> bool:
    """Whether the event is set within that time."""
    if not event.is_set():
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await event.wait()
    return event.is_set()


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """Finish work that a stop must not cut short. The caller's task stays `cancelling()`.

    The stop is not raised, so if more than a clean-up follows, use `keeping_cancellation` too.
    """
    task = asyncio.create_task(work)
    while not task.done():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.wait([task])
    return task.result()


async def run_together(*works: Coroutine[Any, Any, None]) -> None:
    """At the first failure the others are cancelled. It returns only when all have ended."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
    finally:
        for task in tasks:
            task.cancel()
        await uninterrupted(all_ended(tasks))
    for task in sorted(done, key=tasks.index):
        task.result()


async def all_ended(tasks: list[asyncio.Task[T]]) -> None:
    await asyncio.gather(*tasks, return_exceptions=True)
