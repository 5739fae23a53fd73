"""Installs a job's packages on this machine: as the jobs' user, once for each workspace."""

import asyncio
import os
import stat
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from headrace_executor.errors import JobError
from headrace_executor.isolation.protected_paths import REQUIREMENTS
from headrace_executor.python_env.index_logins import Requirements
from headrace_executor.python_env.interpreters import Interpreter, interpreter_within
from headrace_executor.python_env.local_files import LocalFiles
from headrace_executor.python_env.requirement_lines import without_secrets
from headrace_executor.python_env.uv import CONFIG, Uv
from headrace_executor.runtime.cache import built_once
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.job_files import created, opened_file
from headrace_executor.waits import uninterrupted

INSTALLED = ".installed"
# Hashes make sure of each package, whichever of the project's indexes has it.
AS_PINNED = ("--no-deps", "--index-strategy", "unsafe-first-match")


async def environment_with(
    context: Context, packages: Requirements, files: LocalFiles
) -> Interpreter:
    python = await interpreter_within(context, packages.requires_python)
    key = [str(python.path), str(python.path.stat().st_mtime_ns), *packages.key]
    build = partial(install, context, python, packages, files)
    folder = await built_once(context.machine, REQUIREMENTS, key, build)
    with suppress(JobError), opened_file(folder, INSTALLED) as file:
        context.submit_log.say(packages.described(file.read().decode()))
    env = {
        "VIRTUAL_ENV": str(folder),
        "PATH": f"{folder}/bin:{context.machine.processes.user.path}",
    }
    return Interpreter(folder / "bin" / "python", python.env | env, folder)


async def install(
    context: Context, python: Interpreter, packages: Requirements, files: LocalFiles, target: Path
) -> None:
    started, user = time.monotonic(), context.machine.processes.user
    context.submit_log.say("Installing the packages, for this and later jobs.")
    context.masker.add(packages.secrets)
    user.make_owner(target)
    async with files.copied() as folder:
        uv = Uv(context, folder, python, packages.env)
        run = partial(uv.run, "--config-file", CONFIG, writable=[target])
        await run("venv", "--quiet", "--no-project", "--python", str(python.path), str(target))
        inside = ("--python", f"{target}/bin/python")
        options = [*uv.index_options, *(AS_PINNED if packages.pinned else ())]
        fill = ("pip", "install", *inside, "--compile-bytecode", *options, "-r", "-")
        await run(*fill, stdin=packages.lines)
        installed = await run("pip", "freeze", *inside, quiet=True)
    with created(user, target, INSTALLED, replace=True) as file:
        file.write(without_secrets(installed).encode())
    await uninterrupted(asyncio.to_thread(seal, target))
    context.submit_log.say(f"Installed in {time.monotonic() - started:.1f} s.")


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
