"""Makes sure that cancelled work ends as cancelled.

Python delivers a cancellation once. If a clean-up then fails, its error takes the cancellation's
place, and whoever catches that error carries on as if nobody had asked it to stop.
"""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

CLEAN_UP_PATIENCE = 1.0

T = TypeVar("T")


def is_cancelling() -> bool:
    """Whether the current task has been asked to stop."""
    task = asyncio.current_task()
    return bool(task and task.cancelling())


@contextmanager
def keeping_cancellation() -> Iterator[None]:
    """A cancellation that arrives in the block comes out of it, even if replaced or swallowed."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        yield
    except Exception as error:
        if task.cancelling() > before:
            raise asyncio.CancelledError from error
        raise
    if task.cancelling() > before:
        raise asyncio.CancelledError


async def cancellable(work: Coroutine[Any, Any, T]) -> T:
    """Run work that, once cancelled, is cancelled again each second until it has ended.

    It is for a clean-up that may wait on a frozen server, and has nothing to confirm.
    """
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        while task.cancel():
            try:
                await asyncio.wait([task], timeout=CLEAN_UP_PATIENCE)
            except asyncio.CancelledError:
                continue
        raise
    return task.result()
