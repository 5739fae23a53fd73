"""Brings a source's files to the executor's disk, a few ahead of the one that is read."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

from headrace_executor.isolation.job_user import JobUser
from headrace_executor.places.file_fetcher import plain
from headrace_executor.places.place import ListedFile, Place
from headrace_executor.rows.file_reader import FileReader, OpenFile
from headrace_executor.runtime.job_files import created
from headrace_executor.waits import all_ended, uninterrupted

MOST_AHEAD = 8
MOST_BYTES_AHEAD = 256 * 1024**2


class LocalFile:
    opened: OpenFile

    def __init__(
        self, place: Place, listed: ListedFile, number: int, reader: FileReader, user: JobUser
    ) -> None:
        self.listed = listed
        self.copy = reader.folder / f"{number}-{plain(listed.path.rpartition('/')[2][-40:])}"
        self.is_kept = False
        """Its copy stays until the load ends. Otherwise it is fetched whenever it is needed."""
        self._place, self._reader, self._user = place, reader, user
        self._is_here = self._is_open = False

    async def fetch(self) -> None:
        if not self._is_here:
            with created(self._user, self.copy.parent, self.copy.name, replace=True) as file:
                await self._place.fetch(self.listed, file)
            self._is_here = True

    async def open(self) -> None:
        if not self._is_open:
            self.opened = await self._reader.open(self.copy, self.listed.path)
            self._is_open = True

    async def release(self) -> None:
        if not self.is_kept:
            await self.opened.close()
            self.copy.unlink(missing_ok=True)
            self._is_here = self._is_open = False


async def in_turn(files: Sequence[LocalFile], use: Callable[[int], Awaitable[None]]) -> None:
    """Calls `use` with the index of each file, while that file is open."""
    fetches, started, held = deque[asyncio.Task[None]](), 0, 0
    try:
        for index, file in enumerate(files):
            while started < len(files) and len(fetches) < MOST_AHEAD:
                if len(fetches) > 1 and held + files[started].listed.size > MOST_BYTES_AHEAD:
                    break
                fetches.append(asyncio.create_task(files[started].fetch()))
                held, started = held + files[started].listed.size, started + 1
            await fetches[0]
            await file.open()
            await use(index)
            await file.release()
            fetches.popleft()
            held -= file.listed.size
    finally:
        for fetch in fetches:
            fetch.cancel()
        await uninterrupted(all_ended(list(fetches)))
