"""A Python job's `requirements`: installed by uv as the jobs' user, once for each workspace."""

import asyncio
import os
import shutil
import stat
import time
from pathlib import Path

from uv import find_uv_bin

from headrace_executor.errors import JobError
from headrace_executor.isolation.protected_paths import REQUIREMENTS
from headrace_executor.output.results import LAST_LINES, StreamTail, last_lines
from headrace_executor.processes.lifecycle import Command
from headrace_executor.python_env.index_logins import Requirements, without_logins
from headrace_executor.python_env.indexes import uv_config, uv_options, uv_variables
from headrace_executor.python_env.interpreters import Interpreter
from headrace_executor.runtime.cache import built_once
from headrace_executor.runtime.connection_urls import parts_of
from headrace_executor.runtime.context import Context, Machine
from headrace_executor.waits import uninterrupted


async def with_requirements(
    context: Context, python: Interpreter, requirements: list[str]
) -> Interpreter:
    packages = without_logins(context, requirements)
    key = [str(python.path), str(python.path.stat().st_mtime_ns), *packages.key]
    folder = await built_once(
        context.machine, REQUIREMENTS, key, lambda to: install(context, python, packages, to)
    )
    env = {
        "VIRTUAL_ENV": str(folder),
        "PATH": f"{folder}/bin:{context.machine.processes.user.path}",
    }
    return Interpreter(folder / "bin" / "python", python.env | env, folder)


async def install(
    context: Context, python: Interpreter, packages: Requirements, target: Path
) -> None:
    started, user = time.monotonic(), context.machine.processes.user
    context.submit_log.say("Installing them, for this and later jobs.")
    env = uv_variables(os.environ) | python.env
    for name, value in env.items():
        context.masker.add(parts_of(url)["password"] for url in value.replace(",", " ").split())
        context.masker.add([value] if name.endswith(("_PASSWORD", "_TOKEN")) else [])
    user.make_owner(target)
    create = ["venv", "--quiet", "--no-project", "--python", str(python.path), str(target)]
    await run_uv(context, create, env, target)
    fill = ["pip", "install", "--python", f"{target}/bin/python", "--compile-bytecode", "-r", "-"]
    fill += uv_options(os.environ)
    await run_uv(context, fill, env | packages.env, target, "\n".join(packages.lines))
    await uninterrupted(asyncio.to_thread(seal, target))
    context.submit_log.say(f"Installed in {time.monotonic() - started:.1f} s.")


async def run_uv(
    context: Context,
    arguments: list[str],
    env: dict[str, str],
    target: Path,
    stdin: str | None = None,
) -> None:
    processes, stderr_tail = context.machine.processes, StreamTail(context.masker)

    def said(data: bytes) -> None:
        context.submit_log.write("uv", data)
        stderr_tail.feed(data)

    # A cache of downloads would be one that every job could write to.
    options = ["--no-cache", "--no-python-downloads", "--config-file", "uv.toml", "--color=never"]
    argv = [str(await uv_program(context.machine)), *options, *arguments]
    async with processes.work_folders.for_job("uv.toml", uv_config(os.environ)) as folder:
        command = Command(argv, folder, said, said, context.retried, env, stdin, writable=[target])
        ended = await processes.run(command)
    if ended.status != 0:
        raise JobError(f"cannot install the requirements: {reason(stderr_tail.lines())}")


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


def seal(folder: Path) -> None:
    """Take it back from the jobs' user, so that no job changes what later ones import."""
    for _, _, files, parent in os.fwalk(folder):
        os.fchown(parent, os.geteuid(), os.getegid())
        os.fchmod(parent, 0o755)
        for name in files:
            mode = os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode
            if name == "direct_url.json":  # where a package came from, perhaps with a token
                os.unlink(name, dir_fd=parent)
            elif stat.S_ISREG(mode):
                os.chown(name, os.geteuid(), os.getegid(), dir_fd=parent)
                os.chmod(name, 0o555 if mode & stat.S_IXUSR else 0o444, dir_fd=parent)
