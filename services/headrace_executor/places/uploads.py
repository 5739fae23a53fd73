"""The workspace's uploaded files, through the api."""

import asyncio
import hashlib
import os
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from http import HTTPStatus
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import urlencode

import orjson

from headrace.definitions.file_patterns import FilePattern, escaped
from headrace.definitions.kinds.file import composed
from headrace_executor.errors import JobError
from headrace_executor.places.errors import AlreadyThere, FileChanged, NoSuchFile, Refused
from headrace_executor.places.place import Chunks, ListedFile, Place, Staging
from headrace_executor.runtime.api_client import CHUNK, ApiError, Upload
from headrace_executor.runtime.context import Context

if TYPE_CHECKING:
    import httpx


class Uploads(Place):
    async def pages(
        self, pattern: FilePattern, *, pin: bool = False
    ) -> AsyncGenerator[list[ListedFile], None]:
        """Names are stored with their accents composed."""
        async for page in super().pages(FilePattern(composed(pattern.text)), pin=pin):
            yield page

    async def find(self, path: str, *, pin: bool = False) -> ListedFile | None:
        return next(iter(await self._listing(escaped(path), pin=pin)), None)

    async def read(self, file: ListedFile) -> Chunks:
        arrived: asyncio.Queue[bytes | Exception] = asyncio.Queue(2)
        download = asyncio.create_task(self._download(file, arrived))
        try:
            while chunk := await arrived.get():
                if isinstance(chunk, Exception):
                    raise chunk
                yield chunk
        finally:
            download.cancel()

    def staging(self, folder: str, owner: str) -> Staging:
        return StagedUploads(self._context, owner)

    async def remove(self, paths: Sequence[str]) -> None:
        await self.staging("", self._context.work.name).publish([], remove=paths)

    async def _pages(
        self, pattern: FilePattern, *, pin: bool
    ) -> AsyncGenerator[list[ListedFile], None]:
        yield await self._listing(pattern.text, pin=pin)

    async def _listing(self, pattern: str, *, pin: bool) -> list[ListedFile]:
        with explained(f"cannot list {pattern}"):
            found = await ask(self._context, "POST", "file-listings", pattern=pattern, pin=pin)
        return [
            ListedFile(name, size, datetime.fromisoformat(at), sha256, sha256, version)
            for name, size, at, sha256, version in found
        ]

    async def _download(self, file: ListedFile, arrived: asyncio.Queue[bytes | Exception]) -> None:
        digest, given = hashlib.sha256(), 0

        async def take(got: "httpx.Response") -> None:
            nonlocal given
            repeated = given  # a download that broke off begins again
            async for chunk in got.aiter_bytes(CHUNK):
                fresh, repeated = chunk[repeated:], max(repeated - len(chunk), 0)
                if fresh:
                    digest.update(fresh)
                    given += len(fresh)
                    await arrived.put(fresh)

        try:
            with explained(f"cannot read {file.path}"):
                await self._context.download(f"listed-files/{file.id}", take)
            if digest.hexdigest() != file.sha256:
                raise JobError(
                    f'the file store holds other bytes for "{file.path}" than it was sent'
                )
        except NoSuchFile:
            await arrived.put(FileChanged(file.path, "was deleted"))
        except Exception as error:
            await arrived.put(error)
        else:
            await arrived.put(b"")


class StagedUploads(Staging):
    """The api keeps them by attempt, and clears away what an ended one has left."""

    def __init__(self, context: Context, owner: str) -> None:
        self._context = context
        self._is_own = context.work.name in (owner, f"{owner}-settle")

    async def put(self, path: str, file: IO[bytes]) -> None:
        file.flush()
        size = os.fstat(file.fileno()).st_size

        async def chunks() -> AsyncIterator[bytes]:
            for at in range(0, size, CHUNK):
                yield await asyncio.to_thread(os.pread, file.fileno(), CHUNK, at)

        with explained(f"cannot write {path}"):
            route = f"staged-files?{urlencode({'name': path})}"
            await self._context.upload(route, Upload(size, chunks))

    async def paths(self) -> list[str]:
        with explained("cannot list the staged files"):
            return await ask(self._context, "GET", "staged-files") if self._is_own else []

    async def publish(
        self, paths: Sequence[str], *, replace: bool = True, remove: Sequence[str] = ()
    ) -> None:
        changes = {"publish": list(paths), "replace": replace, "remove": list(remove)}
        with explained("cannot change the uploaded files"):
            if there := await ask(self._context, "POST", "file-changes", **changes):
                raise AlreadyThere(there[0])

    async def discard(self) -> None:
        if self._is_own:
            with explained("cannot discard the staged files"):
                await ask(self._context, "DELETE", "staged-files")


async def ask(context: Context, method: str, route: str, **body: object) -> Any:
    answer = await context.ask_api(method, route, lambda: orjson.dumps(body) if body else b"")
    return orjson.loads(answer) if answer else None


@contextmanager
def explained(start: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        kind = NoSuchFile if error.status == HTTPStatus.NOT_FOUND else Refused
        raise kind(f"{start}: {error.detail or error}") from None
