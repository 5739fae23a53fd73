"""Gets an attempt's snapshot from the api: its listing, and the contents that are not cached."""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

from headrace.snapshots import SHA256_LENGTH, digest_of, parse_listing
from headrace_executor.errors import JobError
from headrace_executor.runtime.cache import snapshots_folder
from headrace_executor.runtime.context import Context
from headrace_executor.snapshots.contents import CHUNK, Contents, MissingContent
from headrace_executor.snapshots.snapshot import Snapshot

T = TypeVar("T")

OTHER_BYTES = "the api sent other files than those of the snapshot"


async def snapshot_of(context: Context) -> Snapshot | None:
    workspace, digest = context.work.scope.workspace_id, context.work.snapshot
    if digest is None:
        return None
    fetch = partial(_fetch, context, workspace, digest)
    return await context.machine.snapshots.get((workspace, digest), fetch)


async def with_contents(context: Context, snapshot: Snapshot, use: Callable[[], Awaitable[T]]) -> T:
    """Calls `use` once more if the cache turns out to lack something."""
    try:
        try:
            return await use()
        except MissingContent:
            await _fetch_contents(context, snapshot, verify=True)
            return await use()
    except (OSError, MissingContent) as error:
        cause = error.strerror if isinstance(error, OSError) else "its cache keeps losing files"
        raise JobError(f"the executor cannot write the project's files: {cause}") from None


@asynccontextmanager
async def copy_of(context: Context, snapshot: Snapshot) -> AsyncIterator[Path]:
    """A folder of the jobs' user with the snapshot's files, which no other job sees."""
    async with AsyncExitStack() as held:
        lent = partial(context.machine.copies.lent, context.machine.processes, snapshot)
        yield await with_contents(context, snapshot, lambda: held.enter_async_context(lent()))


async def _fetch(context: Context, workspace: str, digest: str) -> Snapshot:
    def parse(body: bytes) -> Snapshot:
        try:
            listing = parse_listing(body)
        except ValueError as error:
            raise JobError(f"this executor cannot read the snapshot: {error}") from None
        if digest_of(listing) != digest:
            raise JobError(OTHER_BYTES)
        name = hashlib.sha256(workspace.encode()).hexdigest()[:24]
        return Snapshot(workspace, digest, listing, Contents(snapshots_folder(machine) / name))

    machine = context.machine
    snapshot = await asyncio.to_thread(parse, await context.snapshot_listing())
    await with_contents(context, snapshot, partial(_fetch_contents, context, snapshot))
    return snapshot


async def _fetch_contents(context: Context, snapshot: Snapshot, *, verify: bool = False) -> None:
    contents = snapshot.contents
    sizes = await asyncio.to_thread(contents.lacking, snapshot.files.values(), verify=verify)
    if not sizes:
        return

    async def take(chunks: AsyncIterator[bytes]) -> None:
        with tempfile.TemporaryFile(dir=snapshots_folder(context.machine)) as spool:
            async for chunk in chunks:
                await asyncio.to_thread(spool.write, chunk)
            await asyncio.to_thread(unpack, spool, sizes, contents)

    await context.snapshot_contents(list(sizes), take)
    context.submit_log.say(
        f"Fetched {len(sizes):,} of the project's {len(snapshot.files):,} files "
        f"({sum(sizes.values()):,} bytes)."
    )


def unpack(spool: IO[bytes], sizes: dict[str, int], contents: Contents) -> None:
    """Each content comes after its SHA-256."""

    def chunks(size: int) -> Iterator[bytes]:
        return (spool.read(min(CHUNK, size - done)) for done in range(0, size, CHUNK))

    spool.seek(0)
    left = dict(sizes)
    try:
        while left:
            sha256 = spool.read(SHA256_LENGTH).decode()
            contents.add(sha256, chunks(left.pop(sha256)))
    except (KeyError, ValueError):
        raise JobError(OTHER_BYTES) from None
