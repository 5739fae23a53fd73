"""Unpacks gzip and zstd while a file is read. Its first bytes say which it is, and not its name."""

import gzip
import io
import re
import sys
import zlib
from typing import BinaryIO

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

GZIP = re.compile(rb"\x1f\x8b")
ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # or a frame to skip comes first
GIB = 1024**3
ALWAYS_UNPACKED = 2 * GIB
MOST_RATIO = 100
BUFFER_BYTES = 256 * 1024


class UnpackLimitError(Exception):
    """The file unpacks to far more than any ordinary file of its size."""


DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError, UnpackLimitError)
"""What reading raises if the file is cut off, corrupt or past the limit."""


def unpacked(file: BinaryIO) -> BinaryIO:
    """From its start. A file that is not compressed is given back as it is."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(4)
    file.seek(0)
    if not (GZIP.match(start) or ZSTD.match(start)):
        return file
    stream = gzip.GzipFile(fileobj=file) if GZIP.match(start) else zstd.ZstdFile(file)
    return io.BufferedReader(Limited(stream, max(ALWAYS_UNPACKED, MOST_RATIO * size)), BUFFER_BYTES)


class Limited(io.RawIOBase):
    def __init__(self, stream: io.BufferedIOBase, most: int) -> None:
        self._stream, self._left = stream, most

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        count = self._stream.readinto1(buffer)  # so that all before a fault is given
        self._left -= count
        if self._left < 0:
            raise UnpackLimitError(
                f"it unpacks to more than the limit, which is {ALWAYS_UNPACKED // GIB} GiB or "
                f"{MOST_RATIO} times its size, whichever is more"
            )
        return count
