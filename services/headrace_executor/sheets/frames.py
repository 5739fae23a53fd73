"""The frames in which the child process answers: rows with their numbers in the sheet, or facts."""

import json
import struct
from array import array
from collections.abc import Sequence
from typing import IO, NamedTuple

SIZES = struct.Struct("QQ")
"""Of the numbers and of the rest. A frame with no numbers holds facts, as JSON."""
NUMBER = struct.Struct("I")


class Frame(NamedTuple):
    numbers: Sequence[int]
    lines: bytes
    """As the loader takes them."""


def write_frame(file: IO[bytes], frame: Frame) -> None:
    numbers = array(NUMBER.format, frame.numbers).tobytes()
    file.writelines([SIZES.pack(len(numbers), len(frame.lines)), numbers, frame.lines])
    file.flush()


def write_facts(file: IO[bytes], **facts: object) -> None:
    write_frame(file, Frame((), json.dumps(facts).encode()))
