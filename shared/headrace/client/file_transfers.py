"""Moves a file's bytes to the api and back."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import httpx

from headrace.client.api import Api, Json
from headrace.client.errors import HeadraceError, Unreachable

CHUNK = 1024 * 1024
TRANSFER_TIMEOUT = httpx.Timeout(120, connect=5, read=None)  # the api stores it before it answers


class Upload:
    """Can be read anew, for a request that is sent again."""

    def __init__(self, file: IO[bytes], label: str) -> None:
        self._file, self.label = file, label
        status = os.fstat(file.fileno())
        self._start = file.tell() if stat.S_ISREG(status.st_mode) else None
        self.size = None if self._start is None else status.st_size - self._start

    def __iter__(self) -> Iterator[bytes]:
        if self._start is not None:
            self._file.seek(self._start)
        sent = 0
        while chunk := self._file.read(CHUNK):
            sent += len(chunk)
            if self.size is not None and sent > self.size:
                break
            yield chunk
        if self.size not in (None, sent):
            raise HeadraceError(f"{self.label} changed while it was read, so it was not uploaded")


@dataclass(frozen=True, slots=True)
class Watched:
    client: Api
    body: Upload

    def __iter__(self) -> Iterator[bytes]:
        return self.client.with_progress(self.body, self.body.label, self.body.size)


def upload(
    client: Api, method: str, route: str, body: Upload, kind: str, query: Json | None = None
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
        content=Watched(client, body),
        headers=headers,
        timeout=TRANSFER_TIMEOUT,
    )


def download(client: Api, route: str, query: Json, file: IO[bytes], label: str) -> None:
    with closing(client.send("GET", route, query, stream=True)) as response:
        size = int(response.headers.get("content-length", 0)) or None
        try:
            file.writelines(client.with_progress(response.iter_bytes(CHUNK), label, size))
        except httpx.TransportError:
            raise Unreachable("the download broke off. Try again") from None


@contextmanager
def saving(target: Path) -> Iterator[IO[bytes]]:
    """The file gets its name only once it is whole."""
    unfinished = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with unfinished.open("xb") as file:
            yield file
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
