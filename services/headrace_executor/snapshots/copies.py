"""Lends each of a project's jobs a copy of its snapshot, so that it need not wait for a new one.

A copy is moved into a folder that is new for the job, and out of it afterwards. Landlock's rule is
for that folder, so it gives nobody the copy later.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine, Iterator
from pathlib import Path
from typing import Any

from headrace_executor.processes.folder_removal import remove_tree
from headrace_executor.processes.lifecycle import Processes
from headrace_executor.snapshots.contents import MissingContent
from headrace_executor.snapshots.copy import Copy
from headrace_executor.snapshots.memo import KEPT_FOR
from headrace_executor.snapshots.snapshot import Snapshot
from headrace_executor.snapshots.watches import watch_budget

FEWEST_WATCHED = 200  # files. Fewer are soon looked at
MOST_IDLE = 32
MOST_IDLE_BYTES = 2 * 1024**3


class Copies:
    def __init__(self) -> None:
        self._idle: dict[Copy, asyncio.TimerHandle] = {}  # the longest idle first
        self._watched: dict[Copy, int] = {}
        self._making: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def lent(self, processes: Processes, snapshot: Snapshot) -> AsyncIterator[Path]:
        """Raises MissingContent, before it gives a folder."""
        async with processes.work_folders.empty() as home:
            copy, folder = await self._take(processes, snapshot, home)
            try:
                yield folder
            finally:
                try:
                    copy.take_back(home)
                    is_reusable = not processes.has_strays()
                except OSError:
                    is_reusable = False
                self._start(self._mend(copy) if is_reusable else self._discard(copy))

    async def _take(
        self, processes: Processes, snapshot: Snapshot, home: Path
    ) -> tuple[Copy, Path]:
        """Copies are made one at a time, since one that comes back is often ready sooner."""
        key = snapshot.workspace, snapshot.digest
        while True:
            if copy := next(self._idle_copies(snapshot, same=True), None):
                self._idle.pop(copy).cancel()
                with contextlib.suppress(FileNotFoundError):  # some cleaner has been here
                    if not copy.watches.has_news():
                        return copy, copy.lend(home)
                self._start(self._mend(copy))
                continue
            if key not in self._making:
                self._making[key] = self._start(self._make(processes, snapshot))
            making = self._making[key]
            await asyncio.wait([making, *self._tasks], return_when=asyncio.FIRST_COMPLETED)
            if making.done():
                making.result()

    def _idle_copies(self, snapshot: Snapshot, *, same: bool) -> Iterator[Copy]:
        """Unless they must be the `same`, copies that have most of its files will do."""
        for copy in reversed(self._idle) if same else self._idle:
            other = copy.snapshot
            if other.workspace == snapshot.workspace and (
                other.digest == snapshot.digest
                if same
                else 2 * len(other.files.keys() & snapshot.files.keys()) > len(snapshot.files)
            ):
                yield copy

    async def _make(self, processes: Processes, snapshot: Snapshot) -> None:
        try:
            if copy := next(self._idle_copies(snapshot, same=False), None):
                self._idle.pop(copy).cancel()
                with contextlib.suppress(OSError):
                    return await self._update(copy, snapshot)
            shelter = processes.work_folders.new_for_executor()
            count, left = len(snapshot.files), watch_budget() - sum(self._watched.values())
            copy = Copy(processes.user, shelter, snapshot, watched=FEWEST_WATCHED <= count <= left)
            if FEWEST_WATCHED <= count <= left:
                self._watched[copy] = count
            await self._update(copy, snapshot)
        finally:
            del self._making[snapshot.workspace, snapshot.digest]

    async def _mend(self, copy: Copy) -> None:
        with contextlib.suppress(OSError, MissingContent, RecursionError):
            await self._update(copy, copy.snapshot)

    async def _update(self, copy: Copy, snapshot: Snapshot) -> None:
        try:
            await asyncio.to_thread(copy.update, snapshot)
        except Exception:
            self._start(self._discard(copy))
            raise
        self._idle[copy] = asyncio.get_running_loop().call_later(KEPT_FOR, self._drop, copy)
        while len(self._idle) > MOST_IDLE or self._idle_bytes() > MOST_IDLE_BYTES:
            self._drop(next(iter(self._idle)))

    def _idle_bytes(self) -> int:
        return sum(copy.snapshot.size for copy in self._idle)

    def _drop(self, copy: Copy) -> None:
        self._idle.pop(copy).cancel()
        self._start(self._discard(copy))

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())  # nobody may wait
        return task

    async def _discard(self, copy: Copy) -> None:
        await asyncio.to_thread(copy.watches.close)
        self._watched.pop(copy, None)
        await asyncio.to_thread(remove_tree, str(copy.shelter))
