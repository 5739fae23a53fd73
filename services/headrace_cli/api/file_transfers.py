"""Moves a file's bytes to the api and back, with a progress bar at a terminal."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import IO

import httpx

from headrace_cli.api.client import Client, Json
from headrace_cli.errors import CommandError, Unreachable
from headrace_cli.terminal.text import one_line

CHUNK = 1024 * 1024
TRANSFER_TIMEOUT = httpx.Timeout(120, connect=5, read=None)  # the api stores it before it answers


class Upload:
    """Can be read anew, for a request that is sent again."""

    def __init__(self, file: IO[bytes], label: str) -> None:
        self._file, self._label = file, label
        status = os.fstat(file.fileno())
        self._start = file.tell() if stat.S_ISREG(status.st_mode) else None
        self.size = None if self._start is None else status.st_size - self._start

    def __iter__(self) -> Iterator[bytes]:
        if self._start is not None:
            self._file.seek(self._start)
        yield from with_progress(self._chunks(), self._label, self.size)

    def _chunks(self) -> Iterator[bytes]:
        sent = 0
        while chunk := self._file.read(CHUNK):
            sent += len(chunk)
            if self.size is not None and sent > self.size:
                break
            yield chunk
        if self.size not in (None, sent):
            raise CommandError(f"{self._label} changed while it was read, so it was not uploaded")


def upload(
    client: Client, method: str, route: str, body: Upload, kind: str, query: Json | None = None
) -> httpx.Response:
    headers = {"Content-Type": kind}
    if body.size is not None:  # so that what is too large is refused at once
        headers["Content-Length"] = str(body.size)
    is_repeatable = body.size is not None  # a pipe can be read only once
    return client.send(
        method,
        route,
        query,
        is_repeatable=is_repeatable,
        content=body,
        headers=headers,
        timeout=TRANSFER_TIMEOUT,
    )


def download(client: Client, route: str, query: Json, file: IO[bytes], label: str) -> None:
    with closing(client.send("GET", route, query, stream=True)) as response:
        size = int(response.headers.get("content-length", 0)) or None
        try:
            file.writelines(with_progress(response.iter_bytes(CHUNK), label, size))
        except httpx.TransportError:
            raise Unreachable("the download broke off. Try again") from None


def with_progress(chunks: Iterable[bytes], label: str, size: int | None) -> Iterator[bytes]:
    if not sys.stderr.isatty() or (size is not None and size <= CHUNK):
        yield from chunks
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(one_line(label), total=size)
        for chunk in chunks:
            yield chunk
            bar.advance(task, len(chunk))
