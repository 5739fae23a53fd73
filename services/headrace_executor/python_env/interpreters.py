"""Finds a Python that the jobs' user can run, and that lacks Headrace's own packages."""

import asyncio
import functools
import shutil
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path

from headrace_executor.errors import JobError
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.runtime.cache import built_once
from headrace_executor.runtime.context import Machine
from headrace_executor.waits import uninterrupted

VERSIONED = f"python{sysconfig.get_python_version()}"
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
