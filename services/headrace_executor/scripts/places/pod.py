"""Runs a script in the job's container of a pod, from the agent's container beside it.

They share two folders, and nothing else. One holds the working folder. The other holds the files
that start the script, and named pipes for its output: `pod.sh` is the other end of those.
"""

import asyncio
import os
import shlex
import signal
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO

from headrace.broker.handover import STARTED
from headrace_executor.errors import JobError
from headrace_executor.processes.lifecycle import LINGER, Exit
from headrace_executor.processes.pipes import MOST_READS_AT_END, READ_SIZE, OutputHandler
from headrace_executor.runtime.context import Context
from headrace_executor.scripts.launch import Launch
from headrace_executor.scripts.places.image import files_for
from headrace_executor.scripts.prepare import working_folder
from headrace_executor.waits import uninterrupted, wait_for

FIRST = "pod.sh"
WAIT_FOR_AGENT = (
    f'trap "exit 143" TERM; until [ -e "$1/{FIRST}" ]; do sleep 0.05 2>/dev/null || sleep 1; done; '
    f'. "$1/{FIRST}"'
)
"""The command of the job's container."""
TIME_TO_END = 10.0
LONGEST_STATUS = 100


class InPod:
    def __init__(self, context: Context, start_folder: Path) -> None:
        self._context, self._start = context, start_folder
        self._said = b""
        self._ready, self._exited = asyncio.Event(), asyncio.Event()

    def folder(self, launch: Launch) -> AbstractAsyncContextManager[Path]:
        return working_folder(self._context, launch)

    async def run(
        self, launch: Launch, folder: Path, stdout: OutputHandler, stderr: OutputHandler
    ) -> Exit:
        start = self._start
        with ExitStack() as pipes:
            streams = [
                pipes.enter_context(reading(start / "stdout", stdout)),
                pipes.enter_context(reading(start / "stderr", stderr)),
            ]
            gone = pipes.enter_context(reading(start / "status", self._hear))
            os.mkfifo(start / "orders", 0o600)
            orders = pipes.enter_context((start / "orders").open("r+b", buffering=0))
            await self._write_files(launch, folder)
            await self._ready.wait()
            if not await self._context.handover.put(STARTED, b"yes"):
                raise JobError("it was given up before it started")
            try:
                orders.write(b"start\n")
                await self._context.handover.ask_for_poll()  # which will say that it runs
                await self._exited.wait()
            except asyncio.CancelledError:
                if not self._exited.is_set():
                    await uninterrupted(self._end(orders, streams, gone, linger=0))
                    raise
            await uninterrupted(self._end(orders, streams, gone, linger=LINGER))
        status = self._said.split(b"\n")[1:2]
        return Exit(int(status[0]) if status and status[0].isdigit() else -signal.SIGKILL, 0)

    async def _write_files(self, launch: Launch, folder: Path) -> None:
        texts = await files_for(self._context, launch, folder, str(folder))
        texts["job.sh"] = f"cd {shlex.quote(str(folder))} || exit\n{texts['job.sh']}"
        for name, text in texts.items():
            (self._start / name).write_bytes(text.encode())
        set_first_script(self._start, (files(__package__) / FIRST).read_text())

    def _hear(self, data: bytes) -> None:
        """A line for `ready`, and one for the exit status. Nothing when the container ends."""
        self._said = (self._said + data)[:LONGEST_STATUS]
        self._ready.set()
        if not data or self._said.count(b"\n") > 1:
            self._exited.set()

    async def _end(
        self, orders: BinaryIO, streams: list[asyncio.Event], gone: asyncio.Event, linger: float
    ) -> None:
        """Gives what still writes to the log a moment, then SIGTERM, and ends the container."""
        if not await all_set(streams, linger):
            orders.write(b"stop\n")
            grace = self._context.machine.settings.stop_grace.total_seconds()
            await all_set([*streams, self._exited], grace)
        orders.close()
        await wait_for(gone, TIME_TO_END)


async def all_set(events: list[asyncio.Event], seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()
    return all(event.is_set() for event in events)


def set_first_script(start_folder: Path, text: str) -> None:
    """The job's container is waiting for this file, so it appears whole."""
    draft = start_folder / f"{FIRST}.new"
    draft.write_text(text)
    draft.replace(start_folder / FIRST)


@contextmanager
def reading(path: Path, reader: OutputHandler) -> Iterator[asyncio.Event]:
    """Makes a named pipe. Once its writers have come and gone, the event is set."""
    os.mkfifo(path, 0o600)
    pipe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    loop, closed = asyncio.get_running_loop(), asyncio.Event()

    def read() -> bool:
        try:
            data = os.read(pipe, READ_SIZE)
        except BlockingIOError:
            return False
        reader(data)
        if not data:
            loop.remove_reader(pipe)
            closed.set()
        return bool(data)

    loop.add_reader(pipe, read)
    try:
        yield closed
    finally:
        for _ in range(MOST_READS_AT_END):
            if closed.is_set() or not read():
                break
        loop.remove_reader(pipe)
        os.close(pipe)
