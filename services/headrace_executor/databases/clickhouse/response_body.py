"""The body of ClickHouse's answer. A statement that fails once it has begun says so at its end."""

import io
import re
from collections.abc import Iterator
from typing import Any

from urllib3.exceptions import HTTPError

from headrace_executor.databases.generic.errors import LOST, DatabaseError

HELD_BACK = 64 * 1024
"""Longer than an error, so that none is taken for rows."""
START = r"Code: \d+\. DB::\w*Exception: "
VERSION = r" \(version \d(?:[^()]|\([^()]*\))*\)"


class Body(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes], tag: str | None) -> None:
        self._chunks, self._tag = chunks, tag
        self._held = bytearray()
        self.has_ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, into: Any) -> int:
        while not self.has_ended and len(self._held) <= HELD_BACK:
            self._receive()
        size = min(len(into), len(self._held) - (0 if self.has_ended else HELD_BACK))
        into[:size] = self._held[:size]
        del self._held[:size]
        return size

    def _receive(self) -> None:
        try:
            self._held += next(self._chunks)
        except (StopIteration, HTTPError) as end:
            if told := late_error(self._held.decode(errors="replace"), self._tag):
                self.has_ended = True
                raise DatabaseError(cause_in(told)) from None
            if isinstance(end, HTTPError):
                raise DatabaseError(LOST, refused=False) from None
            self.has_ended = True


def late_error(tail: str, tag: str | None) -> str:
    """From 25.11 it stands between two marks, with a tag that the headers have announced."""
    if tag:
        marked = tail.partition(f"__exception__\r\n{tag}\r\n")[2]
        return marked.rpartition(f" {tag}\r\n")[0].rpartition("\n")[0] or marked
    starts = [start.start() for start in re.finditer(START, tail)]
    return tail[starts[-1] :] if starts and re.search(rf"{VERSION}\n\Z", tail) else ""


def cause_in(message: str) -> str:
    """Without the code before it, and the server's version and address after it."""
    told = re.split(START, message, maxsplit=1)[-1]
    return re.sub(rf"{VERSION}| \(for url \S+\)$", "", told).strip()
