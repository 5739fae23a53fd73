"""Opens the place that a path or a pattern names, with the Connection that covers it."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from headrace.definitions.file_patterns import FilePattern, pattern_fault
from headrace.definitions.kinds.file import REMOTE, S3, canonical, closest_root, s3_root
from headrace.definitions.problems import quoted
from headrace_executor.errors import JobError
from headrace_executor.places.place import Place
from headrace_executor.places.server import Server
from headrace_executor.places.uploads import Uploads
from headrace_executor.runtime.connection_urls import login
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.lazy_import import imported


def pattern_of(text: str) -> FilePattern:
    """`text` is what a field of `Language.PATTERN` gave."""
    if fault := pattern_fault(text):
        raise JobError(f"the file {quoted(text)} {fault}")
    return FilePattern(text)


@asynccontextmanager
async def open_place(context: Context, path: str) -> AsyncIterator[Place]:
    if not path.startswith(REMOTE):
        yield Uploads(context)
        return
    async with open_server(context, connection_for(context, path), path) as server:
        yield server


@asynccontextmanager
async def open_server(context: Context, name: str, path: str = "") -> AsyncIterator[Server]:
    """`name` is a key of the work's connections. With no `path`, it is for all that that covers."""
    connection = context.connection(name)
    context.masker.add(filter(None, (login(connection)[1], connection.key)))
    if connection.url.strip().startswith(S3):
        kind = await imported("headrace_executor.places.s3", "Bucket")
    else:
        kind = await imported("headrace_executor.places.sftp", "SftpServer")
    async with aclosing(kind(context, connection, canonical(path))) as server:
        yield server


def connection_for(context: Context, path: str) -> str:
    """The agency if it covers the path, else the narrowest that does, else the agency."""
    work = context.work
    agency = work.agency if path.startswith(S3) else None
    if agency and path.startswith(s3_root(work.connections[agency]["url"])):
        return agency
    roots = (each for each in work.connections if each.startswith(REMOTE))
    if not (name := closest_root(path, roots) or agency):
        server = "/".join(path.split("/")[:3])
        raise JobError(f"no connection covers {path}. Add one with the url {server}")
    return name
