"""The frames in which rows travel from the child process, each with its number in the sheet."""

import os
import struct
from array import array
from collections.abc import Sequence
from typing import IO, NamedTuple

SIZES = struct.Struct("QQ")


class Frame(NamedTuple):
    numbers: Sequence[int]
    lines: bytes
    """As the loader takes them."""


def write_frame(file: IO[bytes], frame: Frame) -> None:
    numbers = array("I", frame.numbers).tobytes()
    file.writelines([SIZES.pack(len(numbers), len(frame.lines)), numbers, frame.lines])


class FrameReader:
    """Reads a file that may still grow."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file.fileno()
        self._offset = 0

    def next(self) -> Frame | None:
        """None while no further frame is whole."""
        start, size = self._offset + SIZES.size, os.fstat(self._file).st_size
        if size < start:
            return None
        numbers, lines = SIZES.unpack(os.pread(self._file, SIZES.size, self._offset))
        if size < start + numbers + lines:
            return None
        self._offset = start + numbers + lines
        data = os.pread(self._file, numbers + lines, start)
        return Frame(array("I", data[:numbers]), data[numbers:])
