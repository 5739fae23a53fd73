"""Folders that are built once, and then shared by the jobs and executors of a machine."""

import asyncio
import fcntl
import hashlib
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from headrace.service.cancellation import keeping_cancellation
from headrace_executor.errors import JobError
from headrace_executor.isolation.protected_paths import REQUIREMENTS, SNAPSHOTS
from headrace_executor.processes.folder_removal import remove_tree
from headrace_executor.runtime.context import Machine

ROOTS_CACHE = Path("/var/cache/headrace")  # jobs cannot reach root's home
LOCK_INTERVAL = 0.1


def cache_folder(machine: Machine) -> Path:
    if machine.settings.cache is not None:
        return machine.settings.cache.absolute()
    if machine.processes.user.is_separate:
        return ROOTS_CACHE
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headrace" / "jobs"


def requirements_folder(machine: Machine) -> Path:
    """It is hidden from jobs: each is let into its own environment alone."""
    return (machine.settings.cache or machine.processes.private).absolute() / REQUIREMENTS


def snapshots_folder(machine: Machine) -> Path:
    """It is hidden from jobs, which get copies."""
    return (machine.settings.cache or machine.processes.private).absolute() / SNAPSHOTS


def folder_for(machine: Machine, kind: str, key: list[str]) -> Path:
    digest = hashlib.sha256("\0".join(key).encode()).hexdigest()[:24]
    parent = requirements_folder(machine) if kind == REQUIREMENTS else cache_folder(machine)
    return parent / f"{kind}-{digest}"


def is_built(machine: Machine, kind: str, key: list[str]) -> bool:
    return use(folder_for(machine, kind, key).with_suffix(".ready"))


async def built_once(
    machine: Machine, kind: str, key: list[str], build: Callable[[Path], Awaitable[None]]
) -> Path:
    """The folder for this key. One whose build was interrupted has no `.ready`, and starts anew."""
    folder = folder_for(machine, kind, key)
    ready = folder.with_suffix(".ready")
    if use(ready) and folder.exists():
        return folder
    with os.fdopen(open_lock(machine, folder)) as lock:
        while not try_lock(lock.fileno()):
            await asyncio.sleep(LOCK_INTERVAL)
        if not (ready.exists() and folder.exists()):
            ready.unlink(missing_ok=True)
            # Moved aside first, as a stop would leave the thread running after the lock is gone.
            if folder.exists():
                rubbish = folder.rename(folder.with_suffix(f".{os.urandom(4).hex()}"))
                await asyncio.to_thread(remove_tree, str(rubbish))
            folder.mkdir()
            # A stop that waited for the build's last step takes effect once the build is kept.
            with keeping_cancellation():
                await build(folder)
                ready.touch()
        use(ready)
    return folder


def use(ready: Path) -> bool:
    """Whether it is there. It is then kept from being pruned, until the calling task has ended."""
    try:
        file = os.open(ready, os.O_RDONLY)
    except OSError:
        return False
    if task := asyncio.current_task():
        task.add_done_callback(lambda _: os.close(file))
    with suppress(OSError):  # the cache may be read-only
        os.utime(file)
    return try_lock(file, fcntl.LOCK_SH) and ready.exists()


def open_lock(machine: Machine, folder: Path) -> int:
    advice = "set HEADRACE_CACHE to a folder that the executor can write and its jobs can read"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        if not machine.processes.user.can_reach(folder.parent):
            raise JobError(f"jobs cannot reach {folder.parent}: {advice}")
        return os.open(folder.with_suffix(".lock"), os.O_RDONLY | os.O_CREAT, 0o600)
    except OSError as error:
        raise JobError(f"cannot write to {folder.parent} ({error.strerror}): {advice}") from None


def try_lock(file: int, how: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
