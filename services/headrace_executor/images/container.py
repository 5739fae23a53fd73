"""Runs one container, and makes sure that it is gone before reporting its end."""

import asyncio
import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import structlog

from headrace.service.cancellation import is_cancelling
from headrace_executor.errors import JobError, JobLost
from headrace_executor.images.answers import reason_in
from headrace_executor.images.engine import ImageEngine
from headrace_executor.images.start_files import OUT_OF_MEMORY, SHELL
from headrace_executor.processes.image_containers import REMOVE
from headrace_executor.processes.pipes import OutputHandler
from headrace_executor.waits import uninterrupted

KEPT_STDERR = 4096
SIGNAL_TIMEOUT = 5.0
REMOVAL_TIMEOUT = 30.0
REMOVE_AGAIN_AFTER = 5.0
ENDED = ("exited", "stopped")

log = structlog.get_logger()


class ContainerExit(NamedTuple):
    status: int
    out_of_memory: bool


async def remove_container(engine: ImageEngine, name: str) -> None:
    """Kills it if it runs. It need not exist."""
    answer = await engine.ask(*REMOVE, name, seconds=REMOVAL_TIMEOUT)
    if answer.status != 0 and "no such container" not in answer.stderr.lower():
        raise JobError(f"{engine.name} cannot remove the container {name}: {answer.reason}")


class ImageContainer:
    def __init__(self, engine: ImageEngine, name: str, note: Path, grace: float) -> None:
        """`note` tells the guard of it, and is deleted once it is gone."""
        self._engine, self._name, self._note, self._grace = engine, name, note, grace
        self._stderr_tail = b""

    async def run(
        self, arguments: Sequence[str], stdout: OutputHandler, stderr: OutputHandler
    ) -> ContainerExit:
        """`arguments` are those of `create`. A script that had just ended still gives its exit."""

        def keeping_tail(data: bytes) -> None:
            self._stderr_tail = (self._stderr_tail + data)[-KEPT_STDERR:]
            stderr(data)

        engine, attached, has_ended = self._engine, None, False
        try:
            # Cut short, docker's daemon would go on to make it, after its removal.
            create = ("create", f"--name={self._name}", *arguments)
            await uninterrupted(engine.require("make the container", *create, marked=True))
            if is_cancelling():
                raise asyncio.CancelledError
            attached = asyncio.create_task(engine.attach(self._name, stdout, keeping_tail))
            try:
                await asyncio.shield(attached)
            except asyncio.CancelledError:
                if not attached.done():
                    await uninterrupted(self._terminate(attached))
                    raise
            ended, has_ended = await uninterrupted(self._exit()), True
            return ended
        finally:
            fault = await uninterrupted(self._remove(attached))
            if fault and attached and not has_ended:
                if is_cancelling():
                    raise asyncio.CancelledError(f"the stop is unconfirmed: {fault}")
                raise JobLost(f"the script may still be running: {fault}")  # a retry ends it first

    async def _terminate(self, attached: "asyncio.Task[None]") -> None:
        with contextlib.suppress(JobError):
            signal = ("kill", "--signal=TERM", self._name)
            if (await self._engine.ask(*signal, seconds=SIGNAL_TIMEOUT)).status == 0:
                await asyncio.wait([attached], timeout=self._grace)

    async def _remove(self, attached: "asyncio.Task[None] | None") -> JobError | None:
        """If this fails, it goes on trying after the attempt has ended."""
        try:
            await remove_container(self._engine, self._name)
            self._note.unlink(missing_ok=True)
        except JobError as error:
            log.warning("a container is left", container=self._name, error=str(error))
            self._engine.note_left(self._note, self._keep_removing())
            return error
        finally:
            if attached:
                attached.cancel()
                await asyncio.gather(attached, return_exceptions=True)
        return None

    async def _keep_removing(self) -> None:
        while self._note.exists():
            await asyncio.sleep(REMOVE_AGAIN_AFTER)
            with contextlib.suppress(JobError):
                await remove_container(self._engine, self._name)
                self._note.unlink(missing_ok=True)

    async def _exit(self) -> ContainerExit:
        """The engine's own exit status could be the script's or its own, so its record is read."""
        engine, said = self._engine, self._stderr_tail.decode(errors="replace")
        question = ("container", "inspect", "--format={{json .State}}", self._name)
        state = json.loads((await engine.require("tell how the script ended", *question)).stdout)
        if state["Status"] in ENDED and not state.get("Error"):
            was_killed = state["OOMKilled"] or said.endswith(f"{OUT_OF_MEMORY}\n")
            return ContainerExit(state["ExitCode"], was_killed)
        if state["Status"] in ("running", "paused"):
            raise JobError(f"{engine.name} lost the script's output, so the script was stopped")
        reason = state.get("Error") or reason_in(said)
        if SHELL in reason and ("no such file" in reason.lower() or "not found" in reason):
            raise JobError(f"the image has no {SHELL}, which starts the script")
        raise JobError(f"{engine.name} cannot start the container: {reason}")
