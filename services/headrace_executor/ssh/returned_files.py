"""Brings back from a Node the files that a script has written there."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from headrace_executor.artifacts.fetch import unpack
from headrace_executor.artifacts.keep import CLOCK_TICK, patterns_of
from headrace_executor.artifacts.stamps import Stamp, Stamps, require_within_limits, written
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.ssh.node_guard import NodeGuard


class ReturnedFiles:
    def __init__(self, guard: NodeGuard, patterns: Sequence[str]) -> None:
        self._guard = guard
        self._patterns = patterns_of(patterns)
        self._before: Stamps = {}

    async def note_start(self) -> None:
        if self._patterns:
            self._before = await self._stamps()
            await asyncio.sleep(CLOCK_TICK)

    async def bring(self, user: JobUser, folder: Path) -> None:
        if not self._patterns:
            return
        files = await asyncio.to_thread(written, self._patterns, self._before, await self._stamps())
        # Headrace's own, such as a frame, have their own limit.
        require_within_limits([file for file in files if not file.path.startswith(".headrace/")])

        async def take(contents: AsyncIterator[bytes]) -> None:
            await unpack(user, folder, files, contents)

        if files:
            await self._guard.read("send", "\0".join(file.path for file in files).encode(), take)

    async def _stamps(self) -> Stamps:
        async def take(chunks: AsyncIterator[bytes]) -> Stamps:
            return await asyncio.to_thread(stamps_from, b"".join([each async for each in chunks]))

        return await self._guard.read("stamps", b"", take)


def stamps_from(listing: bytes) -> Stamps:
    """See `stamps` in node_guard.sh."""
    stamps = {}
    for entry in listing.decode(errors="surrogateescape").split("\0")[:-1]:
        kind, inode, size, modified, mode, path = entry.split(" ", 5)
        seconds, _, fraction = modified.partition(".")
        nanoseconds = int(seconds + fraction.ljust(9, "0")[:9])
        stamps[path] = Stamp(kind, int(inode), int(size), nanoseconds, bool(int(mode, 8) & 0o100))
    return stamps
