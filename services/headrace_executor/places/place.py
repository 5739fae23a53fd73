"""What every place offers. Paths are whole, such as `s3://lake/in/a.csv` or `inbox/a.csv`."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterable, Collection, Sequence
from contextlib import aclosing
from datetime import datetime
from typing import IO, NamedTuple

from headrace.definitions.file_patterns import FilePattern
from headrace_executor.runtime.attempt_files import in_thread
from headrace_executor.runtime.context import Context

Chunks = AsyncGenerator[bytes | memoryview, None]
MOST_NAMED = 5


class ListedFile(NamedTuple):
    path: str
    size: int = 0
    modified: datetime | None = None
    """By the place's clock, or as the uploader has set it."""
    version: str = ""
    """It changes when the bytes do, and may also when they do not. Empty for whatever is there."""
    sha256: str = ""
    """Where the place knows it."""
    id: int = 0
    """That of an uploaded file's version."""


class Staging(ABC):
    """Files that no reader sees until they are published. Any executor can take it over."""

    @abstractmethod
    async def put(self, path: str, file: IO[bytes]) -> None:
        """`path` is where it will be published. `file` is on disk, and is read from its start."""

    @abstractmethod
    async def paths(self) -> list[str]:
        """Those that are staged and not yet published, in order."""

    @abstractmethod
    async def publish(
        self, paths: Sequence[str], *, replace: bool = True, remove: Sequence[str] = ()
    ) -> None:
        """Each appears whole, in no order, and then those in `remove` go.

        Uploaded files do all that in one transaction. Raises NoSuchFile for one that is not
        staged, and AlreadyThere unless it may `replace`. On S3, a publication that was cut off
        can leave a file both staged and published.
        """

    @abstractmethod
    async def discard(self) -> None:
        """Removes all that is staged."""


class Place(ABC):
    def __init__(self, context: Context) -> None:
        self._context = context
        self.checksums: dict[ListedFile, str] = {}
        """The SHA-256 of each file that was fetched."""

    async def files(self, pattern: FilePattern, *, pin: bool = False) -> list[ListedFile]:
        """All that match, by path. With `pin`, the run keeps these versions of uploaded files."""
        return sorted([file async for page in self.pages(pattern, pin=pin) for file in page])

    async def pages(
        self, pattern: FilePattern, *, pin: bool = False
    ) -> AsyncGenerator[list[ListedFile], None]:
        """The same in no order, and a part at a time. Raises NoSuchFolder."""
        if pattern.is_one_file:
            yield [found] if (found := await self.find(pattern.path, pin=pin)) else []
            return
        lenient, hidden = FilePattern(pattern.text, with_hidden=True), list[str]()
        async with aclosing(self._pages(pattern, pin=pin)) as pages:
            async for page in pages:
                matching = []
                for file in page:
                    if pattern.matches(file.path):
                        matching.append(file)
                    elif len(hidden) <= MOST_NAMED and lenient.matches(file.path):
                        hidden.append(file.path.removeprefix(pattern.folder))
                yield matching
        if hidden:
            names = ", ".join(hidden[:MOST_NAMED]) + ", …" * (len(hidden) > MOST_NAMED)
            self._context.submit_log.say(f"Left out as markers or unfinished files: {names}")

    @abstractmethod
    async def find(self, path: str, *, pin: bool = False) -> ListedFile | None: ...

    async def being_written(self, files: Collection[ListedFile]) -> dict[str, str]:
        """Those that may not be whole yet: each path, and a clause that says why. It may wait."""
        return {}

    @abstractmethod
    def read(self, file: ListedFile) -> Chunks:
        """The bytes of exactly that version. FileChanged may come as late as after the last."""

    async def fetch(self, file: ListedFile, into: IO[bytes]) -> None:
        """The same, in place of what `into` held. Several may be under way at once."""
        async with aclosing(self.read(file)) as chunks:
            self.checksums[file] = await fill(into, chunks)

    @abstractmethod
    def staging(self, folder: str, owner: str) -> Staging:
        """For files in that folder or further down. `owner` is an attempt's `work.name`."""

    @abstractmethod
    async def remove(self, paths: Sequence[str]) -> None:
        """One that is not there is no error."""

    async def aclose(self) -> None:  # noqa: B027
        pass

    @abstractmethod
    def _pages(self, pattern: FilePattern, *, pin: bool) -> AsyncGenerator[list[ListedFile], None]:
        """Every match, and any other files that it comes across."""


async def fill(file: IO[bytes], chunks: AsyncIterable[bytes | memoryview]) -> str:
    """Writes the file from its start, as a broken download begins again. Returns the SHA-256."""
    digest = hashlib.sha256()

    def take(chunk: bytes | memoryview) -> None:
        digest.update(chunk)
        file.write(chunk)

    file.seek(0)
    file.truncate()
    async for chunk in chunks:
        await in_thread(take, chunk)
    file.flush()
    return digest.hexdigest()
