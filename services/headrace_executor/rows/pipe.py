"""A process on this machine sends its rows through a named pipe, straight into the load."""

import asyncio
import contextlib
import fcntl
import os
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Any

from headrace_executor.isolation.job_user import JobUser
from headrace_executor.rows.lines import BATCH_BYTES
from headrace_executor.waits import all_ended, uninterrupted


@contextlib.asynccontextmanager
async def piped(
    path: Path, user: JobUser, sender: Coroutine[Any, Any, object]
) -> AsyncIterator[AsyncIterator[bytes]]:
    """The chunks end only when the sender has succeeded, so nothing is committed before that."""
    os.mkfifo(path, 0o600)
    with contextlib.ExitStack() as opened_files:
        opened_files.callback(path.unlink, missing_ok=True)
        reading = opened_files.enter_context(opened(path, os.O_RDONLY, "rb"))
        # Held, or the pipe would be at its end before the sender has opened it.
        writing = opened_files.enter_context(opened(path, os.O_WRONLY, "wb"))
        user.make_owner(reading.fileno())
        with contextlib.suppress(PermissionError):  # past the user's quota, it is only slower
            fcntl.fcntl(reading, fcntl.F_SETPIPE_SZ, BATCH_BYTES)
        task = asyncio.create_task(sender)
        task.add_done_callback(lambda _: writing.close())

        async def chunks() -> AsyncIterator[bytes]:
            parts, size = [], 0
            while part := await read_from(reading.fileno()):
                parts.append(part)
                if (size := size + len(part)) >= BATCH_BYTES:
                    yield b"".join(parts)
                    parts, size = [], 0
            await asyncio.shield(task)
            if parts:
                yield b"".join(parts)

        try:
            yield chunks()
        finally:
            task.cancel()
            await uninterrupted(all_ended([task]))


async def read_from(pipe: int) -> bytes:
    """Not by a transport, which closes its pipe late, when the number may be another file's."""
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(pipe, is_ready.set)
    try:
        while True:
            await is_ready.wait()
            is_ready.clear()
            with contextlib.suppress(BlockingIOError):
                return os.read(pipe, BATCH_BYTES)
    finally:
        loop.remove_reader(pipe)


async def whole_lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    held: list[bytes | memoryview] = []
    async for chunk in chunks:
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join([*held, memoryview(chunk)[:end]])
            held.clear()
        held.append(chunk[end:])


def opened(path: Path, access: int, mode: str) -> Any:
    return os.fdopen(os.open(path, access | os.O_NONBLOCK | os.O_NOFOLLOW), mode, buffering=0)
