"""Removes the cached folders that no job has used for a long time."""

import asyncio
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from headrace_executor.processes.folder_removal import remove_tree
from headrace_executor.runtime.cache import try_lock
from headrace_executor.snapshots.contents import prune_contents

UNUSED_FOR = 30 * 24 * 3600
PAUSE = 3600
# Other things live in this folder too.
LOCK = re.compile(r"[a-z_-]+-[0-9a-f]{24}\.lock")


async def keep_pruning(*caches: Path, snapshots: Path) -> None:
    while True:
        await asyncio.to_thread(prune_contents, snapshots, UNUSED_FOR)
        for cache in caches:
            await asyncio.to_thread(prune, cache)
        await asyncio.sleep(PAUSE)


def prune(cache: Path) -> None:
    for lock in cache.glob("*.lock"):
        if LOCK.fullmatch(lock.name):
            with suppress(OSError):
                remove_if_unused(lock)


def remove_if_unused(lock: Path) -> None:
    """The lock's file stays, since another executor may be waiting on it."""
    folder, ready = lock.with_suffix(""), lock.with_suffix(".ready")
    with lock.open() as building:
        if not try_lock(building.fileno()):
            return
        with suppress(FileNotFoundError), ready.open() as using:
            is_recent = time.time() - os.fstat(using.fileno()).st_mtime < UNUSED_FOR
            if is_recent or not try_lock(using.fileno()):
                return
            ready.unlink()
        remove_tree(str(folder))
