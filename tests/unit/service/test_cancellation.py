import asyncio
from contextlib import suppress

import pytest

from headrace.service.cancellation import cancellable, keeping_cancellation
from headrace.service.loops import Wakeup, repeat

pytestmark = pytest.mark.anyio


async def forever():
    await asyncio.Event().wait()


async def fails_to_clean_up():
    try:
        await forever()
    finally:
        raise ConnectionResetError


async def swallows():
    with suppress(asyncio.CancelledError):
        await forever()
    return 0


async def hangs_in_its_clean_up():
    try:
        await forever()
    finally:
        await forever()


async def ends_as_cancelled(work):
    task = asyncio.create_task(work)
    await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task], timeout=30)
    return task.cancelled()


@pytest.mark.parametrize("turn", [fails_to_clean_up, swallows])
async def test_a_loop_ends_when_its_turn_loses_the_cancellation(turn):
    assert await ends_as_cancelled(repeat("test", turn, Wakeup(), (OSError,)))


@pytest.mark.parametrize("work", [fails_to_clean_up, swallows, hangs_in_its_clean_up])
async def test_cancellable_work_ends_as_cancelled_whatever_it_does(work):
    assert await ends_as_cancelled(cancellable(work()))


@pytest.mark.parametrize("work", [fails_to_clean_up, swallows])
async def test_a_timeout_is_still_a_timeout(work):
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.01):
            with keeping_cancellation():
                await work()


async def test_a_clean_up_that_follows_a_cancellation_runs_to_its_end():
    done = []

    async def work():
        try:
            await forever()
        finally:
            with keeping_cancellation():
                await asyncio.sleep(0)
            done.append(True)

    assert await ends_as_cancelled(work())
    assert done
