"""Starts the child process, and asks it one thing at a time. Nothing that it says is unpickled."""

import asyncio
import contextlib
import json
import os
import socket
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from headrace_executor.processes.lifecycle import Command, Exit
from headrace_executor.rows.lines import BATCH_BYTES
from headrace_executor.runtime.context import Context
from headrace_executor.scripts.script_output import failure
from headrace_executor.sheets.frames import SIZES
from headrace_executor.sheets.options import SheetOptions
from headrace_executor.waits import uninterrupted

CHILD = (sys.executable, "-P", "-m", "headrace_executor.sheets.child")
INHERITED = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")
KEPT_OF_STDERR = 2000

TakeRows = Callable[[bytes, bytes], Awaitable[None]]
"""Takes the rows' numbers and their lines."""


class ChildClient:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        process: asyncio.Task[Exit],
        noise: bytearray,
    ) -> None:
        self._reader, self._writer, self._process, self._noise = reader, writer, process, noise
        self._is_answering = False

    def tell(self, request: dict[str, object]) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps(request).encode() + b"\n")

    async def ask(
        self, request: dict[str, object], say: Callable[[str], None], take: TakeRows | None = None
    ) -> dict[str, Any]:
        """The facts that end its answer. They hold an `error` if it has failed."""
        if self._is_answering:
            return {"error": "its reader was stopped"}
        self._is_answering = True
        self.tell(request)
        while frame := await self._next_frame():
            numbers, data = frame
            if numbers and take:
                await take(numbers, data)
            elif "progress" in (facts := json.loads(data)):
                say(facts["progress"])
            else:
                self._is_answering = False
                return dict(facts)
        status = (await self._process).status
        noise = self._noise.decode(errors="replace").splitlines()[-1:]
        return {"error": f"its reader failed, {failure(status, noise, '')}"}

    async def _next_frame(self) -> tuple[bytes, bytes] | None:
        read = self._reader.readexactly
        try:
            numbers, rest = SIZES.unpack(await read(SIZES.size))
            return await read(numbers), await read(rest)
        except (EOFError, OSError):
            return None


@contextlib.asynccontextmanager
async def started_child(
    context: Context, folder: Path, options: SheetOptions
) -> AsyncIterator[ChildClient]:
    processes, noise = context.machine.processes, bytearray()

    def keep(data: bytes) -> None:
        noise[:] = (noise + data)[-KEPT_OF_STDERR:]

    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_unix_connection(sock=ours, limit=BATCH_BYTES)
    env = {name: os.environ[name] for name in INHERITED if name in os.environ}
    command = Command(
        list(CHILD), folder, keep, keep, context.retried, env, trusted=True, channel=theirs.fileno()
    )
    process = asyncio.create_task(processes.run(command))
    process.add_done_callback(lambda _: theirs.close())
    try:
        child = ChildClient(reader, writer, process, noise)
        child.tell({"options": asdict(options), "user": (processes.user.uid, processes.user.gid)})
        yield child
    finally:
        process.cancel()
        await uninterrupted(asyncio.wait([process]))
        writer.close()
