"""Writes Parquet, JSON lines or CSV. DuckDB reads the rows from a pipe while they arrive."""

import asyncio
import contextlib
import errno
import fcntl
import itertools
import os
import re
from collections.abc import AsyncIterator
from pathlib import Path

from headrace_executor.databases.child.session import ChildSession
from headrace_executor.errors import JobError
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.loading.file_targets.copy_statements import (
    BUFFER_BYTES,
    FIRST_LINE,
    CopyStatement,
)
from headrace_executor.waits import run_together

# DuckDB bounds a group of rows by its bytes only if it need not keep their order, which its one
# thread does anyway. Its allocator would hold on to 30 MB that it has freed.
SET_UP = (
    "SET preserve_insertion_order = false; SET allocator_flush_threshold = '8MB'; "
    "SET allocator_bulk_deallocation_flush_threshold = '8MB'"
)
PIPE_BYTES = 1024 * 1024
OPENING_PAUSE = 0.001


class DuckdbFiles:
    def __init__(self, session: ChildSession, user: JobUser, statement: CopyStatement) -> None:
        self._session, self._user, self._statement = session, user, statement
        self._numbers = itertools.count()

    async def write(self, batches: AsyncIterator[bytes]) -> list[Path]:
        number, folder = next(self._numbers), self._session.folder
        pipe, into = folder / f"lines{number}", folder / f"out{number}"
        batches = (batch async for batch in batches if batch)
        sent, written, first = 0, None, await anext(batches, b"")

        async def copy() -> None:
            nonlocal written
            sql = self._statement.sql(pipe, into, has_rows=bool(first))
            written = (await self._session.execute(sql)).rows

        async def lines() -> AsyncIterator[bytes]:
            nonlocal sent
            yield FIRST_LINE
            batch = first
            while batch:
                sent += batch.count(b"\n")
                yield batch.replace(b"\n", b"\t\n") if self._statement.pads else batch
                batch = await anext(batches, b"")

        async def feed() -> None:
            handle = await opened(pipe)
            try:
                await send_all(handle, lines())
            except BrokenPipeError:
                pass  # the statement says why
            finally:
                os.close(handle)

        if not number:
            await self._session.execute(SET_UP)
        self._make(pipe)
        await run_together(copy(), feed())
        pipe.unlink()
        if written != sent:
            raise JobError(f"DuckDB has written {written} of {sent:,} rows")
        return sorted(into.iterdir(), key=number_in) if self._statement.splits else [into]

    def _make(self, pipe: Path) -> None:
        os.mkfifo(pipe, 0o600)
        handle = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            self._user.make_owner(handle)
        finally:
            os.close(handle)


def number_in(path: Path) -> int:
    return int(re.sub(r"\D", "", path.name))


async def opened(pipe: Path) -> int:
    """Once its reader has opened it, who would else wait for ever for a writer that has left."""
    while True:
        try:
            handle = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            await asyncio.sleep(OPENING_PAUSE)
        else:
            with contextlib.suppress(PermissionError):  # a user may have only so many large pipes
                fcntl.fcntl(handle, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
            return handle


async def send_all(handle: int, batches: AsyncIterator[bytes]) -> None:
    """DuckDB reads only between its buffers, and the source must not stand still meanwhile."""
    waiting, has_sent, held = asyncio.Queue[bytes](), asyncio.Event(), 0

    async def read_ahead() -> None:
        nonlocal held
        async for batch in batches:
            waiting.put_nowait(batch)
            held += len(batch)
            while held > BUFFER_BYTES:
                has_sent.clear()
                await has_sent.wait()
        waiting.put_nowait(b"")

    async def pass_on() -> None:
        nonlocal held
        while batch := await waiting.get():
            await send(handle, batch)
            held -= len(batch)
            has_sent.set()

    await run_together(read_ahead(), pass_on())


async def send(handle: int, data: bytes) -> None:
    loop, rest = asyncio.get_running_loop(), memoryview(data)
    while rest:
        try:
            rest = rest[os.write(handle, rest) :]
        except BlockingIOError:
            has_room = asyncio.Event()
            loop.add_writer(handle, has_room.set)
            try:
                await has_room.wait()
            finally:
                loop.remove_writer(handle)
