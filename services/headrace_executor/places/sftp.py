"""Files on an SFTP server."""

import asyncio
import os
import posixpath
from collections.abc import AsyncGenerator, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import IO, Any
from urllib.parse import parse_qsl, urlsplit

import asyncssh
from asyncssh import SFTPAttrs, SFTPClient, SFTPError, SFTPName

from headrace.definitions.fields import format_duration, parse_duration
from headrace.definitions.file_patterns import FilePattern
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.file import SFTP_PORT, roots_of
from headrace.definitions.problems import quoted
from headrace_executor.errors import JobError
from headrace_executor.places.errors import (
    AlreadyThere,
    FileChanged,
    NoSuchFile,
    NoSuchFolder,
    Refused,
)
from headrace_executor.places.place import Chunks, ListedFile
from headrace_executor.places.server import Server
from headrace_executor.runtime.connection_urls import login, parts_of
from headrace_executor.runtime.context import Context
from headrace_executor.ssh.connection import CONNECTION_ERRORS, connect
from headrace_executor.ssh.login import Login, cause_of
from headrace_executor.waits import run_together

CHUNK = 2 * 1024 * 1024
PAGE = 1000
AT_ONCE = 32
QUIET_FOR = timedelta(minutes=1)
WATCHED_FOR = timedelta(seconds=5)
CLOCK = ".headrace-clock.tmp"
MISSING = (asyncssh.SFTPNoSuchFile, asyncssh.SFTPNoSuchPath)
FOLDER, LINK = asyncssh.FILEXFER_TYPE_DIRECTORY, asyncssh.FILEXFER_TYPE_SYMLINK
PLAIN = (asyncssh.FILEXFER_TYPE_REGULAR, asyncssh.FILEXFER_TYPE_UNKNOWN)


class SftpServer(Server):
    def __init__(self, context: Context, connection: Connection, path: str) -> None:
        super().__init__(context)
        self._title = f'the connection "{connection.name}"'
        self._root = roots_of(connection.url)[0]
        self._login = login_of(connection, self._title)
        self._quiet_for = quiet_time_of(connection, self._title)
        self._ssh: asyncssh.SSHClientConnection | None = None
        self._sftp: SFTPClient | None = None
        self._connecting = asyncio.Lock()

    async def reach(self) -> str:
        """With a folder in its URL, that must be there. The top one need not be readable."""
        sftp = await self._client()
        if on_server(self._root) != "/":
            with self._explained("read", self._root):
                await sftp.stat(on_server(self._root))
        assert self._ssh
        return f"SFTP server {self._ssh.get_extra_info('server_version')}"

    async def find(self, path: str, *, pin: bool = False) -> ListedFile | None:
        sftp = await self._client()
        with self._explained("read", path):
            with suppress(*MISSING):
                attrs = await sftp.stat(on_server(path))
                return listed(path, attrs) if attrs.type in PLAIN else None
            if not await sftp.isdir(on_server(folder := folder_of(path))):
                raise NoSuchFolder(f"there is no folder {folder}")
        return None

    async def being_written(self, files: Collection[ListedFile]) -> dict[str, str]:
        """A file is whole once it has not changed for `quiet_for`.

        Its time tells that, against the server's own clock. But an uploader may set any time, so
        it is also watched: for a moment or, where its time says nothing, for all of `quiet_for`.
        """
        if not (files and self._quiet_for):
            return {}
        now = await self._clock(folder_of(next(iter(files)).path))
        unfinished, watched, pause = {}, [], min(WATCHED_FOR, self._quiet_for)
        for file in files:
            age = now - file.modified if now and file.modified else None
            if age is None or age < timedelta():
                pause = self._quiet_for
            elif age <= self._quiet_for:
                unfinished[file.path] = (
                    f"it changed {format_duration(age)} ago, and counts as whole after "
                    f"{format_duration(self._quiet_for)} (`quiet_for` of {self._title})"
                )
                continue
            watched.append(file)
        if watched:
            self._context.submit_log.say(
                f"Watching for {format_duration(pause)} whether a file is still being written."
            )
            await asyncio.sleep(pause.total_seconds())
        for start in range(0, len(watched), AT_ONCE):
            some = watched[start : start + AT_ONCE]
            found = await asyncio.gather(*(self.find(file.path) for file in some))
            for file, later in zip(some, found, strict=True):
                if later is None or later.version != file.version:
                    unfinished[file.path] = "it is changing"
        return unfinished

    async def read(self, file: ListedFile) -> Chunks:
        sftp = await self._client()
        with self._explained("read", file.path):
            try:
                opened = await sftp.open(on_server(file.path), "rb")
            except MISSING:
                if file.version:
                    raise FileChanged(file.path, "was deleted") from None
                raise
            async with opened:
                before = listed(file.path, await opened.stat())
                if file.version not in ("", before.version):
                    raise FileChanged(file.path)
                count = 0
                # Each read is many requests at once, and the next is under way during its use.
                ahead = asyncio.create_task(opened.read(min(CHUNK, before.size), 0))
                try:
                    while count < before.size and (chunk := await ahead):
                        assert isinstance(chunk, bytes)
                        if (count := count + len(chunk)) < before.size:
                            rest = min(CHUNK, before.size - count)
                            ahead = asyncio.create_task(opened.read(rest, count))
                        yield chunk
                finally:
                    ahead.cancel()
                    await asyncio.gather(ahead, return_exceptions=True)
                after = listed(file.path, await opened.stat())
                if count != before.size or after.version != before.version:
                    raise FileChanged(file.path)

    async def write(self, path: str, file: IO[bytes]) -> None:
        sftp = await self._client()
        file.flush()
        with self._explained("write", path):
            await self._make_folder(sftp, path)
            async with sftp.open(on_server(path), "wb") as opened:
                at = 0
                while chunk := await asyncio.to_thread(os.pread, file.fileno(), 4 * CHUNK, at):
                    at += await opened.write(chunk, at)
                with suppress(asyncssh.SFTPOpUnsupported):
                    await opened.fsync()

    async def move(self, path: str, to: str, *, replace: bool) -> None:
        sftp, old, new = await self._client(), on_server(path), on_server(to)
        with self._explained("write", to):
            if not await sftp.exists(old):
                raise NoSuchFile(f"there is no {path}")
            await self._make_folder(sftp, to)
            if replace:
                with suppress(asyncssh.SFTPOpUnsupported):
                    return await sftp.posix_rename(old, new)
                with suppress(*MISSING):  # the protocol's own rename replaces nothing
                    await sftp.remove(new)
            elif await sftp.exists(new):  # but some servers' does
                raise AlreadyThere(to)
            try:
                await sftp.rename(old, new)
            except (asyncssh.SFTPFailure, asyncssh.SFTPFileAlreadyExists):
                if await sftp.exists(new):
                    raise AlreadyThere(to) from None
                raise

    async def remove(self, paths: Sequence[str]) -> None:
        waiting = iter(paths)

        async def remove() -> None:
            for path in waiting:
                sftp = await self._client()
                with self._explained("remove", path), suppress(*MISSING):
                    await sftp.remove(on_server(path))

        await run_together(*(remove() for _ in range(AT_ONCE)))

    async def remove_empty_folders(self, folder: str, start: str) -> None:
        sftp = await self._client()

        async def remove(name: str) -> None:
            await self.remove_empty_folders(f"{folder}{name}/", "")
            with suppress(asyncssh.SFTPFailure, asyncssh.SFTPDirNotEmpty, *MISSING):
                await sftp.rmdir(on_server(folder + name))

        with self._explained("list", folder), suppress(*MISSING):
            entries = named(await sftp.readdir(on_server(folder)))
            names = [str(entry.filename) for entry in entries if entry.attrs.type == FOLDER]
            names = [name for name in names if name.startswith(start)]
            for at in range(0, len(names), AT_ONCE):
                await asyncio.gather(*map(remove, names[at : at + AT_ONCE]))

    async def aclose(self) -> None:
        if self._ssh:
            self._ssh.abort()

    async def _pages(
        self, pattern: FilePattern, *, pin: bool
    ) -> AsyncGenerator[list[ListedFile], None]:
        folders = [pattern.folder]
        while folders:
            some, folders = folders[-AT_ONCE:], folders[:-AT_ONCE]
            for files, inner in await asyncio.gather(*(self._in(each, pattern) for each in some)):
                folders += inner
                for start in range(0, len(files), PAGE):
                    yield files[start : start + PAGE]

    async def _in(self, folder: str, pattern: FilePattern) -> tuple[list[ListedFile], list[str]]:
        """A folder's files, and those of its folders that can hold a match."""
        sftp, files, folders = await self._client(), [], []
        with self._explained("list", folder):
            try:
                entries = await sftp.readdir(on_server(folder))
            except MISSING:
                if folder == pattern.folder:
                    raise NoSuchFolder(f"there is no folder {folder}") from None
                return [], []
            if not entries:  # OpenSSH lists a folder that it may not enter as empty
                with suppress(*MISSING):
                    await sftp.stat(f"{on_server(folder)}/.")
            for entry in named(entries):
                path, attrs = folder + str(entry.filename), entry.attrs
                if attrs.type == LINK and (pattern.matches(path) or pattern.enters(f"{path}/")):
                    attrs = await self._behind_link(sftp, path, pattern)
                if attrs.type == FOLDER and pattern.enters(f"{path}/"):
                    folders.append(f"{path}/")
                elif attrs.type in PLAIN and is_utf8(path):
                    files.append(listed(path, attrs))
                elif attrs.type in PLAIN and pattern.matches(path):
                    name = quoted(path.removeprefix(pattern.folder))
                    raise JobError(f"the name {name} in {pattern.folder} is not UTF-8. Rename it")
        return files, folders

    async def _behind_link(self, sftp: SFTPClient, path: str, pattern: FilePattern) -> SFTPAttrs:
        """`**` follows no link to a folder, whose files it could take twice or without end."""
        with suppress(*MISSING):
            attrs = await sftp.stat(on_server(path))
            if not (attrs.type == FOLDER and pattern.spans_folders):
                return attrs
        self._context.submit_log.say(
            f"Left out the link {quoted(path.removeprefix(pattern.folder))}."
        )
        return SFTPAttrs(type=LINK)

    async def _clock(self, folder: str) -> datetime | None:
        """SFTP tells the time only as that of a new file. None if it may write none."""
        sftp, path, now = await self._client(), on_server(folder + CLOCK), None
        with self._explained("write", folder + CLOCK), suppress(SFTPError):
            async with sftp.open(path, "wb") as opened:
                now = listed(path, await opened.stat()).modified
            await sftp.remove(path)
        return now

    async def _make_folder(self, sftp: SFTPClient, path: str) -> None:
        if not await sftp.isdir(folder := on_server(folder_of(path))):
            try:
                await sftp.mkdir(folder)
            except SFTPError:  # `makedirs` asks twice for each folder from the top
                await sftp.makedirs(folder, exist_ok=True)

    async def _client(self) -> SFTPClient:
        """It connects anew if the server has hung up meanwhile."""
        async with self._connecting:
            if not (self._sftp and self._ssh and not self._ssh.is_closed()):
                self._sftp, self._ssh = None, await connect(self._login)
                with self._explained("start SFTP on", self._login.host):
                    self._sftp = await self._ssh.start_sftp_client(path_errors="surrogateescape")
            return self._sftp

    @contextmanager
    def _explained(self, verb: str, path: str) -> Iterator[None]:
        start = f"cannot {verb} {path} with {self._title}"
        try:
            yield
        except (*CONNECTION_ERRORS, asyncssh.SFTPNoConnection, asyncssh.SFTPBadMessage) as error:
            raise JobError(f"{start}: {cause_of(error)}") from None
        except MISSING:
            raise NoSuchFile(f"there is no {path}") from None
        except SFTPError as error:
            raise Refused(f"{start}: {error.reason}") from None


def login_of(connection: Connection, title: str) -> Login:
    user, password = login(connection)
    try:
        address = urlsplit(roots_of(connection.url)[0])
        host, port = address.hostname, address.port or SFTP_PORT
    except ValueError:
        host, port = None, 0
    if not (host and user and connection.host_key and (password or connection.key)):
        raise JobError(
            f'{title} needs a url such as sftp://HOST, a "user", a "host_key", and a "password" '
            'or a "key"'
        )
    return Login(title, host, port, user, connection.key, password or None, connection.host_key)


def quiet_time_of(connection: Connection, title: str) -> timedelta:
    options = dict(parse_qsl(parts_of(connection.url)["query"])) | connection.options
    if unknown := [name for name in options if name != "quiet_for"]:
        raise JobError(f'{title} has the option "{unknown[0]}"; SFTP has quiet_for')
    try:
        return parse_duration(options.get("quiet_for", QUIET_FOR))
    except ValueError as error:
        raise JobError(f"the option quiet_for of {title} {error}") from None


def on_server(path: str) -> str:
    """`/~/` stands for the user's home."""
    rest = posixpath.normpath(path.split("/", 3)[3] or ".")
    if rest == "~" or rest.startswith("~/"):
        return rest[2:] or "."
    return "/" if rest == "." else f"/{rest}"


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def named(entries: "Sequence[SFTPName[Any]]") -> "list[SFTPName[Any]]":
    """Without those whose names would lead out of the folder."""
    return [e for e in entries if e.filename not in ("", ".", "..") and "/" not in str(e.filename)]


def is_utf8(path: str) -> bool:
    return path.isascii() or not any("\ud800" <= each <= "\udfff" for each in path)


def listed(path: str, attrs: SFTPAttrs) -> ListedFile:
    if attrs.size is None:
        raise JobError(f"the server does not tell the size of {path}")
    modified = None if attrs.mtime is None else datetime.fromtimestamp(attrs.mtime, UTC)
    return ListedFile(path, attrs.size, modified, f"{attrs.size} {attrs.mtime}")
