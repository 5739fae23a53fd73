"""Files on S3, reached with what a Connection says and with nothing of the executor's own."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import parse_qsl

from obstore.exceptions import (
    AlreadyExistsError,
    BaseError,
    PermissionDeniedError,
    PreconditionError,
    UnauthenticatedError,
)
from obstore.store import S3Store

from headrace.definitions.file_patterns import FilePattern
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.file import S3, s3_root
from headrace_executor.errors import JobError
from headrace_executor.places.errors import AlreadyThere, FileChanged, NoSuchFile, Refused
from headrace_executor.places.place import Chunks, ListedFile
from headrace_executor.places.server import Server
from headrace_executor.runtime.connection_urls import login, parts_of
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.lazy_import import imported

if TYPE_CHECKING:
    from obstore import GetOptions, ObjectMeta

PAGE = 1000
AT_ONCE = 16
PART = 8 * 1024 * 1024
MOST_PARTS = 9000
PARTS_AT_ONCE = 4
LARGEST_COPY = 5 * 1024**3
AFTER_ALL_NAMES = "\ufffd"
CHUNK = 1024 * 1024
OPTIONS = ("endpoint", "region")
ENDPOINT = re.compile(r"https?://(?:[A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\])(?::\d{1,5})?(?:/[\w./-]*)?")
REGION = re.compile(r"[A-Za-z0-9_-]+")
BUCKET = re.compile(r"[A-Za-z0-9._-]+")
CODE = re.compile(r"<Code>(\w+)</Code>")
REFUSALS = ("AccessDenied", "NoSuchBucket", "InvalidAccessKeyId", "SignatureDoesNotMatch")


class Bucket(Server):
    def __init__(self, context: Context, connection: Connection, path: str) -> None:
        """`path` may be in another bucket than its own, which an agency may reach."""
        super().__init__(context)
        self._title = f'the connection "{connection.name}"'
        self._root = s3_root(connection.url)
        self._name = (path or self._root).split("/")[2]
        if not BUCKET.fullmatch(self._name):
            raise JobError(f"the URL of {self._title} must be s3://BUCKET; see its `endpoint`")
        self._top = f"{S3}{self._name}/"
        config = self._config = self._options(connection) | self._credentials(connection)
        with self._explained("read", self._name):
            self._store = S3Store(
                self._name,
                client_options={"timeout": "1d", "read_timeout": "60s", "allow_http": True},
                retry_config={"max_retries": 3},
                copy_if_not_exists="multipart",
                **config,
            )

    async def reach(self) -> str:
        with self._explained("read", self._root):
            await anext(self._store.list(self._key(self._root) or None, chunk_size=1), None)
        return f"S3 bucket {self._name}"

    async def find(self, path: str, *, pin: bool = False) -> ListedFile | None:
        if found := await self._head(path):
            return found
        with self._explained("list", path), suppress(PermissionDeniedError):
            # A missing bucket has the same answer as a missing key, except in a listing.
            await anext(self._store.list(self._key(path), chunk_size=1), None)
        return None

    async def read(self, file: ListedFile) -> Chunks:
        options: GetOptions = {"if_match": file.version} if file.version else {}
        with self._explained("read", file.path):
            try:
                found = await self._store.get_async(self._key(file.path), options=options)
                async for chunk in found.stream(CHUNK):
                    yield memoryview(chunk)
            except PreconditionError:
                raise FileChanged(file.path) from None
            except FileNotFoundError:
                if file.version:
                    raise FileChanged(file.path, "was deleted") from None
                raise

    async def write(self, path: str, file: IO[bytes]) -> None:
        file.flush()
        size = os.fstat(file.fileno()).st_size

        async def chunks() -> AsyncIterator[bytes]:
            for at in range(0, size, PART):
                yield await asyncio.to_thread(os.pread, file.fileno(), PART, at)

        with self._explained("write", path):
            if size > PART:
                await self._put_parts(path, chunks(), size)
            else:
                await self._store.put_async(
                    self._key(path), await anext(chunks(), b""), use_multipart=False
                )

    async def move(self, path: str, to: str, *, replace: bool) -> None:
        if not (staged := await self._head(path)):
            raise NoSuchFile(f"there is no {path}")
        if not replace and await self._head(to):  # not every server heeds the condition below
            raise AlreadyThere(to)
        with self._explained("write", to):
            try:
                if staged.size > LARGEST_COPY:
                    async with aclosing(self.read(staged)) as chunks:
                        await self._put_parts(to, chunks, staged.size)
                else:
                    await self._store.copy_async(self._key(path), self._key(to), overwrite=replace)
            except (AlreadyExistsError, PreconditionError):
                raise AlreadyThere(to) from None
        await self.remove([path])

    async def remove(self, paths: Sequence[str]) -> None:
        for start in range(0, len(paths), PAGE):
            with self._explained("remove", paths[start]):
                await self._store.delete_async(list(map(self._key, paths[start : start + PAGE])))

    async def abort_writes(self, start: str) -> None:
        abort = await imported("headrace_executor.places.s3_uploads", "abort_uploads")
        try:
            await abort(self._config, self._name, self._key(start))
        except JobError as error:
            self._context.run_log.say(f"Cannot look for unfinished uploads of {start}…: {error}")

    async def _pages(
        self, pattern: FilePattern, *, pin: bool
    ) -> AsyncGenerator[list[ListedFile], None]:
        """Keys come in order, so it skips those before the first match, and unwanted folders."""
        start = pattern.start
        after: str | None = ""
        if name := start[len(pattern.folder) :].rstrip(" !0"):  # what precedes these is no name
            after = f"{pattern.folder}{name[:-1]}{chr(ord(name[-1]) - 1)}{AFTER_ALL_NAMES}"
        with self._explained("list", pattern.folder):
            while after is not None:
                pages = self._store.list(
                    self._key(pattern.folder) or None,
                    offset=self._key(after) or None,
                    chunk_size=PAGE,
                )
                after = None
                async for page in pages:
                    files = list(map(self._listed, page))
                    yield await self._without_folder_markers(files, pattern)
                    last = files[-1].path
                    if len(page) < PAGE or (last > start and not last.startswith(start)):
                        return
                    if after := past_unwanted_folder(last, pattern):
                        break

    async def _without_folder_markers(
        self, files: list[ListedFile], pattern: FilePattern
    ) -> list[ListedFile]:
        """The library lists `a/` as an empty file `a`."""
        parents = {file.path.rpartition("/")[0] for file in files}
        empty = [file for file in files if not file.size and pattern.matches(file.path)]
        markers = {file for file in empty if file.path in parents}
        unclear = [file for file in empty if file not in markers]
        for start in range(0, len(unclear), AT_ONCE):
            some = unclear[start : start + AT_ONCE]
            found = await asyncio.gather(*(self._head(file.path) for file in some))
            markers |= {file for file, there in zip(some, found, strict=True) if not there}
        return [file for file in files if file not in markers]

    async def _head(self, path: str) -> ListedFile | None:
        with self._explained("read", path), suppress(FileNotFoundError):
            return self._listed(await self._store.head_async(self._key(path)))
        return None

    async def _put_parts(self, path: str, chunks: AsyncIterator[Any], size: int) -> None:
        await self._store.put_async(
            self._key(path),
            chunks,
            chunk_size=max(PART, size // MOST_PARTS),
            max_concurrency=PARTS_AT_ONCE,
        )

    def _listed(self, meta: "ObjectMeta") -> ListedFile:
        tag = (meta["e_tag"] or "").strip('"')
        if not tag:
            raise JobError(f"the server of {self._title} gives no ETag for {meta['path']}")
        return ListedFile(self._top + meta["path"], meta["size"], meta["last_modified"], f'"{tag}"')

    def _key(self, path: str) -> str:
        return path.removeprefix(self._top)

    def _options(self, connection: Connection) -> dict[str, Any]:
        options = dict(parse_qsl(parts_of(connection.url)["query"])) | connection.options
        if unknown := [name for name in options if name not in OPTIONS]:
            raise JobError(f'{self._title} has the option "{unknown[0]}"; S3 has endpoint, region')
        if "endpoint" in options and not ENDPOINT.fullmatch(options["endpoint"]):
            raise JobError(f"the endpoint of {self._title} must be such as https://minio:9000")
        if "region" in options and not REGION.fullmatch(options["region"]):
            raise JobError(f"the region of {self._title} must be such as eu-west-1")
        return options

    def _credentials(self, connection: Connection) -> dict[str, Any]:
        """Without keys a request is unsigned, or the library would look for the machine's role."""
        user, password = (part.strip() for part in login(connection))
        if not user and not password:
            return {"skip_signature": True}
        token = (connection.token or "").strip()
        if not (user and password and (user + token).isascii() and (user + token).isprintable()):
            raise JobError(f"{self._title} needs an access key as user, and its secret as password")
        keys = {"access_key_id": user, "secret_access_key": password}
        return keys | ({"session_token": token} if token else {})

    @contextmanager
    def _explained(self, verb: str, path: str) -> Iterator[None]:
        try:
            yield
        except (PermissionDeniedError, UnauthenticatedError):
            raise Refused(f"{self._title} may not {verb} {path}. Check its keys") from None
        except (BaseError, OSError, ValueError) as error:
            code = CODE.search(str(error))
            cause = code[1] if code else str(error).splitlines()[0]
            if isinstance(error, FileNotFoundError) and verb == "read":
                raise NoSuchFile(f"there is no {path}") from None
            kind = Refused if cause in REFUSALS else JobError
            raise kind(f"cannot {verb} {path} with {self._title}: {cause}") from None


def past_unwanted_folder(path: str, pattern: FilePattern) -> str | None:
    """Where to go on listing, if that path is in a folder that can hold no match."""
    at = len(pattern.folder)
    while at := path.find("/", at) + 1:
        if not pattern.enters(path[:at]):
            return after if (after := path[:at] + AFTER_ALL_NAMES) > path else None
    return None
