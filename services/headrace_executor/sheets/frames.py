"""How do rows travel from the child process, each with its number in the sheet?"""

import struct
from array import array
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

SIZES = struct.Struct("QQ")


class Frame(NamedTuple):
    numbers: Sequence[int]
    lines: bytes
    """As the loader takes them."""


def write_frame(file: IO[bytes], frame: Frame) -> None:
    numbers = array("I", frame.numbers).tobytes()
    file.writelines([SIZES.pack(len(numbers), len(frame.lines)), numbers, frame.lines])


def read_frames(file: IO[bytes]) -> Iterator[Frame]:
    file.seek(0)
    while sizes := file.read(SIZES.size):
        numbers, lines = map(file.read, SIZES.unpack(sizes))
        yield Frame(array("I", numbers), lines)
