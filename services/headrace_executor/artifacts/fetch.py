"""Puts the artifacts of the jobs upstream into a job's folder."""

import os
import sys
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from headrace.results import packs
from headrace.results.packs import Artifact, Listing, Unpacker
from headrace_executor.errors import JobError
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.runtime.attempt_files import in_thread
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.job_files import created


async def fetch_artifacts(context: Context, folder: Path) -> None:
    """Each replaces what is at its path."""
    if not context.work.has_upstream_artifacts:
        return
    listings: list[Listing] = []

    async def take(pack: AsyncIterator[bytes]) -> None:
        listing, contents = await packs.opened(pack, sys.maxsize)
        listings.append(listing)
        if listing.files != listings[0].files:  # files of a download that broke off are there
            raise JobError("a job upstream was rerun while its artifacts were read")
        await unpack(context.machine.processes.user, folder, listing.files, contents)

    await context.attempt_files.read_artifacts(take)
    for note in listings[-1].notes:
        context.submit_log.say(note)


async def unpack(
    user: JobUser, folder: Path, files: list[Artifact], contents: AsyncIterable[bytes]
) -> None:
    @contextmanager
    def create(artifact: Artifact) -> Iterator[IO[bytes]]:
        if fault := packs.path_fault(artifact.path):
            raise JobError(f"an artifact's path {fault}")
        with created(user, folder, artifact.path, replace=True) as file:
            os.fchmod(file.fileno(), 0o755 if artifact.executable else 0o644)
            yield file

    try:
        with Unpacker(files, create) as unpacker:
            async for batch in packs.batched(contents):
                await in_thread(unpacker.feed, batch)
            await in_thread(unpacker.finish)
    except ValueError as error:
        raise JobError(f"the artifacts did not arrive as they were listed: {error}") from None
