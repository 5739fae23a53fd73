"""Calls the executor's podman or docker, as the executor's user and outside any job's sandbox."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path

from headrace_executor.errors import JobError
from headrace_executor.images.answers import INFO, Capabilities, parse_info, reason_in
from headrace_executor.processes.image_containers import NO_ENGINE, engine_environment
from headrace_executor.processes.lifecycle import Command
from headrace_executor.processes.pipes import OutputHandler
from headrace_executor.runtime.context import Machine

TIMEOUT = 120.0
OTHER_PLACES = 'Give the job a "pool" whose executors have one, or a Kubernetes "cluster"'


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    stdout: str
    stderr: str

    @property
    def reason(self) -> str:
        return reason_in(self.stderr) or f"exit status {self.status}"


class ImageEngine:
    def __init__(self, machine: Machine, *, retried: bool) -> None:
        self._machine, self._retried = machine, retried
        if not (program := machine.processes.image_engine):
            if machine.settings.image_engine == NO_ENGINE:
                why = f"HEADRACE_IMAGE_ENGINE is {NO_ENGINE}, so this executor has no engine"
            else:
                why = "this executor found neither podman nor docker when it started"
            raise JobError(f"cannot run an image: {why}. {OTHER_PLACES}")
        self._program = program
        self.name = Path(program).name

    async def capabilities(self) -> Capabilities:
        answers = self._machine.engine_answers
        text = answers.get(INFO) or (await self.require("work here", *INFO)).stdout
        try:
            found = parse_info(text)
        except ValueError as error:
            raise JobError(f"{self.name} cannot work here: {error}") from None
        answers[INFO] = text
        return found

    async def require(self, purpose: str, *arguments: str, marked: bool = False) -> Answer:
        answer = await self.ask(*arguments, marked=marked)
        if answer.status != 0:
            raise JobError(f"{self.name} cannot {purpose}: {answer.reason}")
        return answer

    async def ask(
        self, *arguments: str, marked: bool = False, seconds: float | None = TIMEOUT
    ) -> Answer:
        """A `marked` call is killed with the job's processes. It must leave nothing running."""
        out, err = bytearray(), bytearray()
        processes = self._machine.processes
        run = processes.run if marked else processes.run_unmarked
        try:
            async with asyncio.timeout(seconds):
                ended = await run(self._command(arguments, out.extend, err.extend))
        except TimeoutError:
            raise JobError(
                f"`{self.name} {arguments[0]}` did not answer in {seconds:.0f}s"
            ) from None
        return Answer(ended.status, out.decode(errors="replace"), err.decode(errors="replace"))

    async def attach(self, container: str, stdout: OutputHandler, stderr: OutputHandler) -> None:
        """Starts it, and hands on its output until it ends."""
        command = self._command(("start", "--attach", container), stdout, stderr)
        await self._machine.processes.run_unmarked(command)

    def note_left(self, note: Path, removal: Coroutine[None, None, None]) -> None:
        """The container may still write to its folder, which no later job must get."""
        self._machine.processes.left_containers.add(note)
        tasks, name = self._machine.background_tasks, note.stem
        tasks[name] = asyncio.create_task(removal)
        tasks[name].add_done_callback(lambda _: tasks.pop(name, None))

    def _command(
        self, arguments: tuple[str, ...], stdout: OutputHandler, stderr: OutputHandler
    ) -> Command:
        argv, env = [self._program, *arguments], engine_environment()
        folder = self._machine.processes.work_folders.root  # podman may leave a file where it runs
        return Command(argv, folder, stdout, stderr, self._retried, env, trusted=True)
