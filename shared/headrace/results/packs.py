"""A pack carries many artifacts in one stream: a line of JSON that lists them, then their bytes."""

import re
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from typing import IO

from pydantic import BaseModel, Field

MOST_ARTIFACTS = 10_000  # of one attempt
MOST_UPSTREAM_ARTIFACTS = 100_000
LARGEST_KEPT = 10 * 1024**3  # an attempt's artifacts in all, or its frame
LONGEST_PATH = 1024  # in bytes
LONGEST_LISTING = MOST_ARTIFACTS * (2 * LONGEST_PATH + 64)
BATCH = 4 * 1024 * 1024
NOT_TEXT = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


class Artifact(BaseModel):
    path: str
    """From the working folder."""
    size: int = Field(ge=0)
    executable: bool = False


class Listing(BaseModel):
    files: list[Artifact]
    notes: list[str] = []
    """For the log of the job that gets them."""

    def line(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode() + b"\n"

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def path_fault(path: str) -> str | None:
    if NOT_TEXT.search(path):
        return "has a control character, or is not UTF-8"
    if len(path.encode()) > LONGEST_PATH:
        return f"is longer than {LONGEST_PATH:,} bytes"
    if {"", ".", ".."} & set(path.split("/")):
        return "is not a path within the working folder"
    return None


async def batched(chunks: AsyncIterable[bytes | memoryview]) -> AsyncIterator[bytes]:
    """Joins small chunks, so that each is worth a trip to a thread."""
    held: list[bytes | memoryview] = []
    size = 0
    async for chunk in chunks:
        held.append(chunk)
        if (size := size + len(chunk)) >= BATCH:
            yield b"".join(held)
            held, size = [], 0
    if size:
        yield b"".join(held)


async def opened(pack: AsyncIterator[bytes], longest: int) -> tuple[Listing, AsyncIterator[bytes]]:
    """Its listing, and the bytes after it. Raises ValueError if it starts with no listing."""
    line, rest = bytearray(), b""
    async for chunk in pack:
        start, newline, rest = chunk.partition(b"\n")
        line += start
        if newline or len(line) > longest:
            break

    async def contents() -> AsyncIterator[bytes]:
        yield rest
        async for chunk in pack:
            yield chunk

    return Listing.model_validate_json(line), contents()


class Unpacker(ExitStack):
    """Shares out a pack's bytes among its files. Leaving it closes the file in hand."""

    def __init__(
        self,
        files: Iterable[Artifact],
        create: Callable[[Artifact], AbstractContextManager[IO[bytes]]],
    ) -> None:
        super().__init__()
        self._waiting = deque(files)
        self._create = create
        self._file: IO[bytes] | None = None
        self._missing = 0

    def feed(self, chunk: bytes | memoryview) -> None:
        """Raises ValueError at bytes that no file has room for."""
        data = memoryview(chunk)
        while True:
            if self._file:
                part, data = data[: self._missing], data[self._missing :]
                self._missing -= self._file.write(part)
            if self._missing:
                return
            self.close()
            self._file = None
            if not self._waiting:
                break
            artifact = self._waiting.popleft()
            self._file, self._missing = self.enter_context(self._create(artifact)), artifact.size
        if data:
            raise ValueError("there are more bytes than the files have")

    def finish(self) -> None:
        self.feed(b"")
        if self._missing:
            raise ValueError("there are fewer bytes than the files have")
