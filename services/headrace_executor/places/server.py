"""A place that a Connection leads to, where files are staged under hidden names."""

import hashlib
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from headrace.definitions.file_patterns import FilePattern, escaped
from headrace.definitions.kinds.file import canonical
from headrace_executor.places.errors import NoSuchFolder
from headrace_executor.places.place import Place, Staging
from headrace_executor.waits import run_together

UNFINISHED = ".tmp"
MOVES_AT_ONCE = 16


class Server(Place):
    def staging(self, folder: str, owner: str) -> Staging:
        return HiddenFiles(self, canonical(folder), owner)

    @abstractmethod
    async def reach(self) -> str:
        """The connection test. Says what has answered."""

    @abstractmethod
    async def write(self, path: str, file: IO[bytes]) -> None: ...

    @abstractmethod
    async def move(self, path: str, to: str, *, replace: bool) -> None:
        """No reader sees a part of it there."""

    async def abort_writes(self, start: str) -> None:
        """Those that were cut off, and that no listing shows, of paths that start so."""

    async def remove_empty_folders(self, folder: str, start: str) -> None:
        """Of those in that folder whose names start so."""


class HiddenFiles(Staging):
    """`out/a/b.csv` is staged as `out/.headrace-OWNER-a/b.csv.tmp`.

    So one listing finds them all, and a server that allows no new folder needs none for `b.csv`.
    """

    def __init__(self, server: Server, folder: str, owner: str) -> None:
        self._server, self._folder = server, folder
        self._mark = f".headrace-{hashlib.sha256(owner.encode()).hexdigest()[:12]}-"

    async def put(self, path: str, file: IO[bytes]) -> None:
        await self._server.write(self._hidden(path), file)

    async def paths(self) -> list[str]:
        start, found = self._folder + self._mark, list[str]()
        with suppress(NoSuchFolder):
            for rest in (f"*{UNFINISHED}", f"*/**/*{UNFINISHED}"):
                pattern = FilePattern(escaped(start) + rest, with_hidden=True)
                found += [file.path for file in await self._server.files(pattern)]
        return sorted(self._folder + each[len(start) : -len(UNFINISHED)] for each in found)

    async def publish(
        self, paths: Sequence[str], *, replace: bool = True, remove: Sequence[str] = ()
    ) -> None:
        waiting = iter(paths)

        async def move() -> None:
            for path in waiting:
                await self._server.move(self._hidden(path), canonical(path), replace=replace)

        await run_together(*(move() for _ in range(MOVES_AT_ONCE)))
        await self._server.remove(remove)
        if any("/" in canonical(path).removeprefix(self._folder) for path in paths):
            await self._server.remove_empty_folders(self._folder, self._mark)

    async def discard(self) -> None:
        await self._server.abort_writes(self._folder + self._mark)
        await self._server.remove([self._hidden(path) for path in await self.paths()])
        await self._server.remove_empty_folders(self._folder, self._mark)

    def _hidden(self, path: str) -> str:
        path = canonical(path)
        assert path.startswith(self._folder)
        return f"{self._folder}{self._mark}{path[len(self._folder) :]}{UNFINISHED}"
