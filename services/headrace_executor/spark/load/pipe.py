"""A driver on this machine sends its rows through a named pipe, straight into the load."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Any

from headrace_executor.isolation.job_user import JobUser
from headrace_executor.rows.lines import BATCH_BYTES
from headrace_executor.waits import all_ended, uninterrupted


@contextlib.asynccontextmanager
async def piped(
    path: Path, user: JobUser, driver: Coroutine[Any, Any, object]
) -> AsyncIterator[AsyncIterator[bytes]]:
    """The chunks end only when the driver has succeeded, so nothing is committed before that."""
    os.mkfifo(path, 0o600)
    with contextlib.ExitStack() as opened_files:
        reading = opened_files.enter_context(opened(path, os.O_RDONLY, "rb"))
        # Held, or the pipe would be at its end before the driver has opened it.
        writing = opened_files.enter_context(opened(path, os.O_WRONLY, "wb"))
        user.make_owner(reading.fileno())
        reader = asyncio.StreamReader(BATCH_BYTES)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), reading
        )
        opened_files.callback(transport.close)
        task = asyncio.create_task(driver)
        task.add_done_callback(lambda _: writing.close())

        async def chunks() -> AsyncIterator[bytes]:
            try:
                while True:
                    yield await reader.readexactly(BATCH_BYTES)
            except asyncio.IncompleteReadError as end:
                last = end.partial
            await asyncio.shield(task)
            if last:
                yield last

        try:
            yield chunks()
        finally:
            task.cancel()
            await uninterrupted(all_ended([task]))


def opened(path: Path, access: int, mode: str) -> Any:
    return os.fdopen(os.open(path, access | os.O_NONBLOCK | os.O_NOFOLLOW), mode, buffering=0)
