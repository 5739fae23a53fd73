"""Splits a load's rows: into `key=value` folders, and into parts of so many rows."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path

from headrace.definitions.kinds.file import LONGEST_PART
from headrace_executor.errors import JobError
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Kind
from headrace_executor.rows.source import MisfitError
from headrace_executor.rows.values.texts import worded

MOST_FILES = 20_000
TOO_MANY_FILES = (
    f"a load may write at most {MOST_FILES:,} files. Choose a `partition_by` with fewer values, "
    "or a greater `file_size` or `file_rows`"
)
HELD_BYTES = 16 * 1024 * 1024
NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
# Readers hide a folder that starts with a dot or `_`, and DuckDB takes the word for NULL.
ENCODED_IN_KEY = re.compile(r"[^\w.-]|^[._]")
ENCODED_IN_VALUE = re.compile(r"[^\w.-]|^[Nn](?=(?i:ull)\Z)")


def encoded(text: str, pattern: re.Pattern[str]) -> str:
    return pattern.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), text)


def folder_key(name: str) -> str:
    return encoded(name, ENCODED_IN_KEY)


def folder_name(column: Column, cell: bytes) -> str:
    if cell == lines.NULL:
        return f"{folder_key(column.name)}={NULL_FOLDER}"
    text = lines.text_of(cell)
    if text == NULL_FOLDER:
        raise MisfitError("is what NULL is called in a folder's name", text)
    text = text if column.type.kind is Kind.BYTES else worded(text, column.type)
    name = f"{folder_key(column.name)}={encoded(text, ENCODED_IN_VALUE)}"
    if len(name.encode()) > LONGEST_PART:
        raise MisfitError(f"would make a folder's name of more than {LONGEST_PART} bytes", text)
    return name


class Partitions:
    """Gathers each folder's rows on disk, so that it gets one file however they were ordered."""

    def __init__(self, scratch: Path, columns: Sequence[Column], keys: Sequence[int]) -> None:
        self._scratch, self._columns, self._keys = scratch, columns, keys
        self._folders: list[str] = []
        self._held: dict[tuple[bytes, ...], bytearray] = {}
        self._size = self._rows = 0

    def add(self, batch: bytes) -> None:
        cells, held = lines.split(batch, len(self._columns)), self._held
        keys = zip(*(cells[at] for at in self._keys), strict=True)
        rest = zip(*(each for at, each in enumerate(cells) if at not in self._keys), strict=True)
        for row, (key, line) in enumerate(zip(keys, map(b"\t".join, rest), strict=True)):
            if (kept := held.get(key)) is None:
                self._folders.append(self._folder(key, self._rows + row))
                kept = held[key] = bytearray()
            kept += line
            kept += b"\n"
        self._rows += len(cells[0])
        self._size += len(batch)
        if self._size > HELD_BYTES:
            self.flush()

    def flush(self) -> None:
        for number, kept in enumerate(self._held.values()):
            if kept:
                with (self._scratch / str(number)).open("ab") as file:
                    file.write(kept)
                kept.clear()
        self._size = 0

    def folders(self) -> Iterator[tuple[str, AsyncIterator[bytes]]]:
        """After the last `flush`: each folder's path, and its rows without the keys."""
        for folder, number in sorted((folder, at) for at, folder in enumerate(self._folders)):
            yield folder, batches_in(self._scratch / str(number))

    def _folder(self, key: tuple[bytes, ...], row: int) -> str:
        if len(self._folders) == MOST_FILES:
            raise JobError(TOO_MANY_FILES)
        path = ""
        for at, cell in zip(self._keys, key, strict=True):
            try:
                path += folder_name(self._columns[at], cell) + "/"
            except MisfitError as misfit:
                misfit.cell, misfit.row = at, row
                raise
        return path


async def batches_in(path: Path, *, keep: bool = False) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while batch := file.read(lines.BATCH_BYTES) + file.readline():
            yield batch
            await asyncio.sleep(0)
    if not keep:
        path.unlink()


async def parts_of(
    batches: AsyncIterator[bytes], most_rows: int | None
) -> AsyncIterator[AsyncIterator[bytes]]:
    """At least one, if only empty. Each must be read to its end before the next is asked for."""
    if most_rows is None:
        yield batches
        return
    held = await anext(batches, b"")

    async def part(room: int) -> AsyncIterator[bytes]:
        nonlocal held
        while held and room:
            rest = held.split(b"\n", room)[-1]
            taken = held[: len(held) - len(rest)]
            room -= taken.count(b"\n")
            yield taken
            held = rest or await anext(batches, b"")

    yield part(most_rows)
    while held:
        yield part(most_rows)
