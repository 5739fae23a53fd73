"""The rows that Spark has made, as a source for the loader."""

import json
from collections.abc import AsyncIterator, Callable

from pydantic import JsonValue

from headrace.definitions.jobs.load import ColumnMapping, LoadJob
from headrace_executor.errors import JobError
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.spark.load.column_layout import type_of

Place = Callable[[int | None, int | None], str]
"""Where a value came from, by its row and its index among the columns."""


def nowhere(row: int | None, column: int | None) -> str:
    return ""


class SparkRows:
    advice = "Change the column's type, or cut the value with a `transform`"

    def __init__(self, chunks: AsyncIterator[bytes], place: Place = nowhere) -> None:
        self.columns: list[Column] = []
        self.watermark: JsonValue = None
        self._chunks, self._place = chunks, place
        self._held = bytearray()
        self._rows = 0

    async def open(self) -> None:
        """Waits until Spark has computed every row."""
        while b"\n" not in self._held:
            if not (chunk := await anext(self._chunks, b"")):
                raise JobError("Spark has ended without sending its rows")
            self._held += chunk
        line, _, self._held = self._held.partition(b"\n")
        head = json.loads(line)
        self.columns = [Column(name, type_of(shape)) for name, shape in head["columns"]]
        self._rows, self.watermark = head["rows"], head["watermark"]

    def mappings(self, job: LoadJob) -> list[ColumnMapping]:
        """Stands in for the job's `columns`, since these already have their names in the target."""
        names = [column.name for column in self.columns] if job.columns else []
        return [ColumnMapping.model_validate({"from": name}) for name in names]

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        wanted, sent = [pair.index for pair in plan.pairs], 0
        chunk, held = bytes(self._held), bytearray()
        while True:
            whole, end, rest = chunk.rpartition(b"\n")
            if end:
                sent += chunk.count(b"\n")
                await deliver(lines.picked(bytes(held) + whole + end, len(self.columns), wanted))
                held.clear()
            held += rest
            if not (chunk := await anext(self._chunks, b"")):
                break
        if held or sent != self._rows:
            raise JobError(f"Spark has sent {sent:,} of its {self._rows:,} rows")

    def place(self, row: int | None, pair: Pair | None) -> str:
        return self._place(row, None if pair is None else pair.index)
