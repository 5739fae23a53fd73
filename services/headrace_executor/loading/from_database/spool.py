"""Reads a source into a file first, for a database that cannot be read while it is loaded."""

import asyncio
from collections.abc import Sequence
from typing import BinaryIO

from pydantic import JsonValue

from headrace.definitions.jobs.load import ColumnMapping
from headrace_executor.errors import JobError
from headrace_executor.loading.column_matching import chosen
from headrace_executor.rows import lines
from headrace_executor.rows.source import Deliver, Pair, Plan, Source


async def write_to_file(source: Source, plan: Plan, file: BinaryIO) -> None:
    def write(batch: bytes) -> None:
        try:
            file.write(batch)
            file.flush()
        except OSError as error:
            raise JobError(f"cannot keep the rows on the executor's disk: {error}") from None

    await source.send(plan, lambda batch: asyncio.to_thread(write, batch))


class SpooledSource:
    def __init__(self, source: Source, file: BinaryIO) -> None:
        self.columns, self.advice = source.columns, source.advice
        self._source, self._file = source, file
        self._kept: list[int] = []

    @property
    def watermark(self) -> JsonValue:
        return self._source.watermark

    async def fill(self, mappings: Sequence[ColumnMapping]) -> None:
        self._kept = [each.position for each in chosen(self.columns, mappings)]
        pairs = [Pair(index, self.columns[index], self.columns[index]) for index in self._kept]
        await write_to_file(self._source, Plan(pairs), self._file)

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        wanted = [self._kept.index(pair.index) for pair in plan.pairs]
        self._file.seek(0)
        while batch := await asyncio.to_thread(self._next):
            await deliver(lines.picked(batch, len(self._kept), wanted))

    def place(self, row: int | None, pair: Pair | None) -> str:
        return self._source.place(row, pair)

    def _next(self) -> bytes:
        return self._file.read(lines.BATCH_BYTES) + self._file.readline()
