"""Starts the next job's bash while the executor waits to hear what that job is.

Starting bash is a third of what a short job in a chain takes. Before it opens its script, bash
reads the file that BASH_ENV names; here that is a pipe, so it waits until the pipe is closed.
"""

import asyncio
import contextlib
import os
from typing import BinaryIO

from headrace_executor.processes.lifecycle import Command, Exit, Processes
from headrace_executor.processes.pipes import OutputHandler
from headrace_executor.processes.work_folders import new_script

SCRIPT = ".job.sh"
START_DELAY = 0.001
LONGEST_WAIT = 0.1
AS_IF_JUST_STARTED = b"unset BASH_ENV; SECONDS=0; exec </dev/null\n"


class WaitingBash:
    def __init__(self, processes: Processes, retried: bool) -> None:
        self.retried = retried
        self._processes = processes
        self._script: BinaryIO | None = None
        self._readers: tuple[OutputHandler, OutputHandler] | None = None
        self._gate_reader, self._gate = os.pipe()
        self._task = asyncio.create_task(self._run_process(processes))
        # One that fails before it has a job is simply not used.
        self._task.add_done_callback(lambda task: task.cancelled() or task.exception())

    @property
    def is_waiting(self) -> bool:
        return self._script is not None and not self._task.done()

    async def run(self, script: str, stdout: OutputHandler, stderr: OutputHandler) -> Exit:
        assert self._script
        try:
            with self._script:
                self._script.write(script.encode())
            await self._processes.unless_stopped()
        except (OSError, asyncio.CancelledError):
            self.dismiss()
            raise
        self._readers = stdout, stderr
        self._open(AS_IF_JUST_STARTED)
        return await self._task

    def dismiss(self) -> None:
        self._open(b"exit\n")

    def _open(self, prelude: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._gate, prelude)
        os.close(self._gate)

    async def _run_process(self, processes: Processes) -> Exit:
        def reader(stream: int) -> OutputHandler:
            return lambda data: self._readers[stream](data) if self._readers else None

        try:
            processes.user.make_owner(self._gate_reader)
            async with processes.work_folders.for_job(SCRIPT, None) as folder:
                argv = [processes.user.program("bash"), SCRIPT]
                command = Command(
                    argv,
                    folder,
                    reader(0),
                    reader(1),
                    self.retried,
                    channel=self._gate_reader,
                    gated=True,
                )
                with new_script(folder / SCRIPT) as self._script:
                    return await processes.run(command)
        finally:
            os.close(self._gate_reader)


class StandbyBash:
    """At most one waiting bash, for a moment after each job that could have used one."""

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._bash: WaitingBash | None = None
        self._timer: asyncio.TimerHandle | None = None

    def take(self, retried: bool) -> WaitingBash | None:
        """Whether its job is retried is marked on a process when it starts, so that must match."""
        if self._timer:
            self._timer.cancel()
        bash, self._bash, self._timer = self._bash, None, None
        if bash and bash.is_waiting and bash.retried == retried:
            return bash
        if bash:
            bash.dismiss()
        return None

    def expect(self, retried: bool) -> None:
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(START_DELAY, self._start, retried)

    def _start(self, retried: bool) -> None:
        self._bash = WaitingBash(self._processes, retried)
        self._timer = asyncio.get_running_loop().call_later(LONGEST_WAIT, self.dismiss)

    def dismiss(self) -> None:
        if bash := self.take(retried=False):
            bash.dismiss()
