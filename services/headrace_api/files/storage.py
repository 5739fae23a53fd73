"""Stores the bytes of uploaded files, artifacts and frames, in a folder or in an S3 bucket."""

import asyncio
import hashlib
import os
import tempfile
import uuid
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import IO, Annotated, NamedTuple

import structlog
from fastapi import Depends, Request
from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from headrace.definitions.kinds.file import S3
from headrace.service.settings import SettingsError
from headrace_api.problems import ApiError

CHUNK = 1024 * 1024
RANGE = 4 * CHUNK
PARTS_AT_ONCE = 2  # of 5 MiB each

log = structlog.get_logger()


class Blob(NamedTuple):
    key: str
    size: int
    sha256: str


class FileStore:
    def __init__(self, place: str | None) -> None:
        self._folder = Path(place).absolute() if place and not place.startswith(S3) else None
        try:
            self._opened = open_store(place, self._folder) if place else None
        except (OSError, BaseError, ValueError) as error:
            raise SettingsError(f"HEADRACE_FILES: {str(error).splitlines()[0]}") from None

    @property
    def _store(self) -> LocalStore | S3Store:
        if self._opened is None:
            detail = "this api keeps no files: set HEADRACE_FILES to a folder or an s3:// URL"
            raise ApiError(HTTPStatus.NOT_IMPLEMENTED, detail)
        return self._opened

    @asynccontextmanager
    async def spooled(self, chunks: AsyncIterable[bytes | memoryview]) -> AsyncIterator[IO[bytes]]:
        """In a file with no name, so that nothing is left even if the api is killed."""
        with as_api_errors():
            spool = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        with spool:
            with as_api_errors():
                async for chunk in chunks:
                    await asyncio.to_thread(spool.write, chunk)
            yield spool

    async def put(self, key: str, file: IO[bytes]) -> Blob:
        with as_api_errors():
            if self._folder:  # private, even if the folder around it is not
                (self._folder / key).parent.mkdir(0o700, exist_ok=True)
            blob = Blob(key, *await asyncio.to_thread(measure, file))
            await asyncio.to_thread(self._store.put, key, file, max_concurrency=PARTS_AT_ONCE)
            if self._folder:
                await asyncio.to_thread(make_durable, self._folder / key)
        return blob

    async def get(self, key: str) -> AsyncIterator[memoryview]:
        with as_api_errors():
            found = await self._store.get_async(key)
        return (memoryview(chunk) async for chunk in found.stream(CHUNK))

    async def put_stream(self, key: str, chunks: AsyncIterable[bytes]) -> Blob:
        """With no copy on the way, and one pass for the checksum."""
        digest, size, broken = hashlib.sha256(), 0, list[Exception]()

        async def measured() -> AsyncIterator[bytes]:
            nonlocal size
            try:
                async for chunk in chunks:
                    await asyncio.to_thread(digest.update, chunk)
                    size += len(chunk)
                    yield chunk
            except Exception as error:  # the store would pass it off as a failure of its own
                broken.append(error)

        with as_api_errors():
            if self._folder:
                (self._folder / key).parent.mkdir(0o700, exist_ok=True)
            await self._store.put_async(key, measured(), max_concurrency=PARTS_AT_ONCE)
            if self._folder and not broken:
                await asyncio.to_thread(make_durable, self._folder / key)
        if broken:
            raise broken[0]
        return Blob(key, size, digest.hexdigest())

    async def require(self, key: str) -> None:
        """Raises before an answer has begun, where `read` would raise within it."""
        with as_api_errors():
            await self._store.head_async(key)

    async def read(self, key: str, start: int, size: int) -> AsyncIterator[memoryview]:
        for at in range(start, start + size, RANGE):
            with as_api_errors():
                end = min(at + RANGE, start + size)
                found = await self._store.get_range_async(key, start=at, end=end)
            yield memoryview(found)

    async def delete(self, keys: Iterable[str]) -> list[str]:
        """Returns those that are left, since the store has failed."""
        left = list(keys)
        with suppress(ApiError), as_api_errors():
            while left:
                with suppress(FileNotFoundError):
                    await self._store.delete_async(left[-1])
                for part in self._folder.glob(f"{left[-1]}#*") if self._folder else ():
                    part.unlink()  # of an upload that was cut short
                left.pop()
        return left


async def file_store_of(request: Request) -> FileStore:
    files: FileStore = request.app.state.files
    return files


TheFileStore = Annotated[FileStore, Depends(file_store_of)]


def new_key() -> str:
    """Bytes that are stored never change."""
    name = uuid.uuid4().hex
    return f"{name[:2]}/{name}"


def open_store(place: str, folder: Path | None) -> LocalStore | S3Store:
    if folder:
        if "://" in place:
            raise ValueError("must be a folder, or s3://BUCKET/PREFIX")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        return LocalStore(folder)
    # The default limit of 30 s is for a whole download.
    return S3Store.from_url(
        place,
        client_options={"timeout": "1d", "read_timeout": "60s", "allow_http": True},
        retry_config={"max_retries": 3},
    )


def measure(file: IO[bytes]) -> tuple[int, str]:
    file.seek(0)
    digest, size = hashlib.sha256(), 0
    while chunk := file.read(CHUNK):
        digest.update(chunk)
        size += len(chunk)
    file.seek(0)
    return size, digest.hexdigest()


def make_durable(path: Path) -> None:
    for each in (path, *path.parents[:2]):
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def as_api_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, BaseError) as error:
        log.error("the file store failed", error=str(error))
        if isinstance(error, FileNotFoundError):
            detail = "the file store has lost the file's bytes. Has HEADRACE_FILES changed?"
            raise ApiError(HTTPStatus.GONE, detail) from None
        detail = "the file store is full or cannot be reached; the api's log has the cause"
        raise ApiError(HTTPStatus.SERVICE_UNAVAILABLE, detail) from None
