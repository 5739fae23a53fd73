"""Runs uv as the jobs' user, confined as a job is, since building a package runs its code."""

import asyncio
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from uv import find_uv_bin

from headrace_executor.errors import JobError
from headrace_executor.output.results import LAST_LINES, StreamTail, last_lines
from headrace_executor.processes.lifecycle import Command
from headrace_executor.python_env.indexes import (
    NETWORK,
    as_uv_names,
    pip_variables,
    uv_config,
    uv_options,
    uv_variables,
)
from headrace_executor.python_env.interpreters import Interpreter
from headrace_executor.runtime.cache import built_once
from headrace_executor.runtime.connection_urls import parts_of
from headrace_executor.runtime.context import Context, Machine
from headrace_executor.runtime.job_files import created
from headrace_executor.waits import uninterrupted

CONFIG = ".headrace/uv/uv.toml"
# A cache of downloads would be one that every job could write to.
OPTIONS = ("--no-cache", "--no-python-downloads", "--color=never")


class UvFailed(JobError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"cannot install the requirements: {reason}")
        self.reason = reason


class Uv:
    """It works in a folder that holds the files which requirements name, and is thrown away."""

    def __init__(
        self, context: Context, folder: Path, python: Interpreter, env: dict[str, str]
    ) -> None:
        env = as_uv_names(pip_variables(env)) | env
        self._context, self.folder, self._python, self._given = context, folder, python, env
        self.index_options = uv_options(os.environ)
        self._machines = uv_variables(os.environ)
        for name, value in self._machines.items():
            context.masker.add(parts_of(url)["password"] for url in value.replace(",", " ").split())
            context.masker.add([value] if name.endswith(("_PASSWORD", "_TOKEN")) else [])
        if "UV_DEFAULT_INDEX" in env or "UV_INDEX_URL" in env:
            self._machines.pop("UV_INDEX_URL", None)
            self._machines.pop("UV_DEFAULT_INDEX", None)
        self.write(CONFIG, [uv_config(os.environ)])

    def write(self, path: str, lines: Iterable[str]) -> None:
        with created(self._context.machine.processes.user, self.folder, path) as file:
            file.write("\n".join(lines).encode())

    async def run(
        self,
        *arguments: str,
        stdin: Sequence[str] = (),
        writable: Sequence[Path] = (),
        as_project_alone: bool = False,
        quiet: bool = False,
    ) -> str:
        """Gives its standard output. `as_project_alone` leaves out this machine's indexes."""
        context, output = self._context, bytearray()
        stderr_tail = StreamTail(context.masker)

        def said(data: bytes) -> None:
            stderr_tail.feed(data)
            if not quiet:
                context.submit_log.write("uv", data)

        env = self._machines | {"XDG_CONFIG_HOME": f"{self.folder}/.headrace"}
        if as_project_alone:
            env = {name: value for name, value in env.items() if name.upper() in NETWORK}
        env |= self._python.env | self._given
        argv = [str(await uv_program(context.machine)), *OPTIONS, *arguments]
        given = (context.retried, env, "\n".join(stdin))
        command = Command(argv, self.folder, output.extend, said, *given, writable=writable)
        if (await context.machine.processes.run(command)).status != 0:
            raise UvFailed(reason(stderr_tail.lines()))
        return output.decode(errors="replace")


def reason(lines: list[str]) -> str:
    """uv says what went wrong in the lines that start at its last `error:`."""
    starts = [at for at, line in enumerate(lines) if line.startswith("error: ")]
    told = lines[starts[-1] :][:LAST_LINES] if starts else lines
    return last_lines([line.removeprefix("error: ").strip() for line in told])


async def uv_program(machine: Machine) -> Path:
    own = Path(find_uv_bin())
    if machine.processes.user.can_reach(own):
        return own

    async def copy(folder: Path) -> None:
        await uninterrupted(asyncio.to_thread(shutil.copyfile, own, folder / "uv"))
        (folder / "uv").chmod(0o755)

    return await built_once(machine, "uv", [str(own), str(own.stat().st_mtime_ns)], copy) / "uv"
