"""Finds a Python that the jobs' user can run, and that lacks Headrace's own packages."""

import asyncio
import functools
import shutil
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from headrace_executor.errors import JobError
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.processes.lifecycle import Command
from headrace_executor.runtime.cache import built_once
from headrace_executor.runtime.context import Context, Machine
from headrace_executor.waits import uninterrupted

VERSIONED = f"python{sysconfig.get_python_version()}"
OTHERS = [f"python3.{minor}" for minor in range(20, 7, -1)]
NOT_COPIED = shutil.ignore_patterns("site-packages", "test", "*.a", "*.opt-?.pyc")


@dataclass(frozen=True, slots=True)
class Interpreter:
    path: Path
    env: dict[str, str] = field(default_factory=dict)
    requirements: Path | None = None
    """Where the job's requirements are installed, which is hidden from other jobs."""


async def interpreter_for(machine: Machine) -> Interpreter:
    user, chosen = machine.processes.user, machine.settings.python
    if chosen is not None:
        if not user.can_reach(chosen.absolute()):
            raise JobError(f"HEADRACE_PYTHON is {chosen}, which jobs cannot run")
        return Interpreter(chosen.absolute())
    if (found := installed(user)) is not None:
        return Interpreter(found)
    key = [sys.base_prefix, sys.version]
    copy = await built_once(machine, "python", key, copy_own)
    return Interpreter(copy / "bin" / VERSIONED, {"LD_LIBRARY_PATH": str(copy / "lib")})


async def interpreter_within(context: Context, wanted: list[str]) -> Interpreter:
    """The usual one if it meets every `requires-python`, else the newest on PATH that does."""
    usual = await interpreter_for(context.machine)
    if not wanted:
        return usual
    find = functools.partial(first_within, context, usual, ",".join(dict.fromkeys(wanted)))
    python = await context.machine.interpreters.get(tuple(wanted), find)
    return python or usual


async def first_within(context: Context, usual: Interpreter, wanted: str) -> Interpreter | None:
    """None stands for the usual one."""
    try:
        allowed = SpecifierSet(wanted)
    except InvalidSpecifier:
        raise JobError(f'requires-python is "{wanted}", which is not such as ">=3.11"') from None
    paths = (shutil.which(name, path=context.machine.processes.user.path) for name in OTHERS)
    found = []
    for python in (usual, *(Interpreter(Path(path)) for path in paths if path)):
        if version := await version_of(context, python):
            if allowed.contains(version, prereleases=True):
                return None if python is usual else python
            found.append(version)
    raise JobError(
        f"the project needs Python {wanted} (requires-python), and this executor has only "
        f"{', '.join(dict.fromkeys(found))}. Install such a Python on the executor's PATH, "
        "or name it in HEADRACE_PYTHON"
    )


async def version_of(context: Context, python: Interpreter) -> str | None:
    processes, output = context.machine.processes, bytearray()
    argv = [str(python.path), "-ISc", "import sys; print('%d.%d.%d' % sys.version_info[:3])"]
    async with processes.work_folders.empty() as folder:
        command = Command(argv, folder, output.extend, lambda _: None, context.retried, python.env)
        ended = await processes.run(command)
    return output.decode().strip() if ended.status == 0 else None


@functools.cache
def installed(user: JobUser) -> Path | None:
    """The executor's own or, where that is in root's home, the machine's of the same version."""
    candidates = [own(), *(Path(folder, VERSIONED) for folder in user.path.split(":"))]
    return next((path for path in candidates if user.can_reach(path)), None)


def own() -> Path:
    base = Path(sys.base_prefix, "bin", VERSIONED)
    return base if base.exists() else Path(sys.executable).resolve()


async def copy_own(target: Path) -> None:
    await uninterrupted(asyncio.to_thread(copy_installation, target))


def copy_installation(target: Path) -> None:
    (target / "bin").mkdir()
    shutil.copy(own(), target / "bin" / VERSIONED)
    for part in ("lib", "include"):
        if (source := Path(sys.base_prefix, part)).exists():
            shutil.copytree(source, target / part, symlinks=True, ignore=NOT_COPIED)
    for path in target.rglob("*"):  # root may have installed it for no one else to read
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
