"""The text of a CSV file, unpacked and decoded, in blocks of whole lines."""

import io
from collections.abc import Generator, Iterator
from concurrent.futures.thread import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from headrace_executor.rows.compression import DAMAGED, UnpackLimitError, unpacked
from headrace_executor.sheets.cells import SheetError
from headrace_executor.sheets.limits import LONGEST_LINE

FIRST_BLOCK = 64 * 1024
BLOCK = 512 * 1024
BYTE_ORDER_MARK = "\ufeff"


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield unpacked(file)
    except UnpackLimitError as error:
        raise SheetError(f"{error}. Split it, or leave it uncompressed") from None
    except DAMAGED as error:
        raise SheetError(f"it is cut off or damaged ({error}). Get it again") from None


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with open_bytes(path) as file:
            yield io.TextIOWrapper(file, encoding, newline="")
    except UnicodeError:
        raise SheetError(
            f"it is not {encoding} text. Save it as CSV UTF-8, or set `encoding` to what it is, "
            "such as windows-1252 or utf-16"
        ) from None


def lines_in(file: TextIO) -> Iterator[str]:
    """An empty file has one, which is empty."""
    yield next_line(file).removeprefix(BYTE_ORDER_MARK)
    while line := next_line(file):
        yield line


def next_line(file: TextIO) -> str:
    if len(line := file.readline(LONGEST_LINE + 1)) > LONGEST_LINE:
        raise SheetError(
            f"it has a line of more than {LONGEST_LINE:,} characters, which is the limit"
        )
    return line


def blocks_in(file: TextIO) -> Generator[str, None, None]:
    """A thread unpacks the next one meanwhile."""
    block = next_block(file, FIRST_BLOCK).removeprefix(BYTE_ORDER_MARK)
    if len(block) < FIRST_BLOCK - 1:
        yield block
        return
    with ThreadPoolExecutor(1) as ahead:
        while block:
            coming = ahead.submit(next_block, file, BLOCK)
            yield block
            block = coming.result()


def next_block(file: TextIO, size: int) -> str:
    """It ends where a row does, unless a quote that encloses nothing misleads it."""
    pieces = [file.read(size), next_line(file)]
    quotes = sum(piece.count('"') for piece in pieces if '"' in piece)
    while quotes % 2 and size > 0 and (line := next_line(file)):
        pieces.append(line)
        quotes, size = quotes + line.count('"'), size - len(line)
    return "".join(pieces)
