"""Serves the whole of a frame, as it is stored or as CSV."""

import asyncio
import os
import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from subprocess import DEVNULL, PIPE
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.responses import StreamingResponse

from headrace.results.models import PARQUET
from headrace.store.db.query import Row
from headrace_api.files.routes import as_attachment
from headrace_api.files.storage import CHUNK, FileStore, file_store_of
from headrace_api.problems import invalid

CONVERTER = (sys.executable, "-I", "-m", "headrace_api.runs.frame_csv")
CONVERTERS_AT_ONCE = 4


class FrameDownloads:
    def __init__(self, file_store: FileStore, converters: asyncio.Semaphore) -> None:
        self._file_store, self._converters = file_store, converters

    async def as_parquet(self, frame: Row, job: str) -> Response:
        await self._file_store.require(frame["key"])
        headers = as_attachment(f"{job}.parquet") | {"Content-Length": str(frame["size"])}
        chunks = self._file_store.read(frame["key"], 0, frame["size"])
        return StreamingResponse(chunks, headers=headers, media_type=PARQUET)

    async def as_csv(self, frame: Row, job: str, form: str) -> Response:
        """A failure after the first rows breaks the answer off, so it is not taken as whole."""
        chunks = self._converted(frame, form)
        first = await anext(chunks, b"")

        async def all_chunks() -> AsyncIterator[bytes]:
            async with aclosing(chunks):
                yield first
                async for chunk in chunks:
                    yield chunk

        headers = as_attachment(f"{job}.csv") | {"Headrace-Truncated": "false"}
        return StreamingResponse(all_chunks(), headers=headers, media_type="text/csv")

    async def _converted(self, frame: Row, form: str) -> AsyncGenerator[bytes]:
        stored = self._file_store.read(frame["key"], 0, frame["size"])
        async with self._converters, self._file_store.spooled(stored) as file:
            file.flush()
            os.fchmod(file.fileno(), 0o444)  # it has no name, and the converter may be `nobody`
            process = await asyncio.create_subprocess_exec(
                *CONVERTER,
                f"/dev/fd/{file.fileno()}",
                form,
                pass_fds=[file.fileno()],
                env={},
                stdin=DEVNULL,
                stdout=PIPE,
                stderr=PIPE,
                limit=CHUNK,
            )
            try:
                assert process.stdout
                while chunk := await process.stdout.read(CHUNK):
                    yield chunk
                _, said = await process.communicate()
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
        if process.returncode:
            why = said.decode(errors="replace").strip().rpartition("\n")[2] or "its converter died"
            raise invalid([f"the frame cannot be written as CSV: {why}. Ask for it as Parquet"])


async def frame_downloads_of(request: Request) -> FrameDownloads:
    return FrameDownloads(await file_store_of(request), request.app.state.converters)


TheFrameDownloads = Annotated[FrameDownloads, Depends(frame_downloads_of)]
