"""Gathers a query's table as JSON: masked, and limited in rows and in bytes."""

import io
from collections.abc import Awaitable, Callable, Sequence

import orjson
from pydantic import JsonValue

from headrace.results.models import LARGEST_TABLE, Output
from headrace_executor.output.cells import CellParser, cell_reader, is_same_json, read_json
from headrace_executor.output.masking import Masker
from headrace_executor.output.result_columns import ResultColumn, Row
from headrace_executor.output.results import bounded_output

FIRST_BATCH = 16
LARGEST_BATCH = 2000
BATCH_BYTES = 1024 * 1024
ROOM_FOR_END = 128


class TableWriter:
    def __init__(self, limit: int, masker: Masker, largest: int = LARGEST_TABLE) -> None:
        self.count = 0
        self.truncated = False
        self.output: Output | None = None
        self.limit = limit
        self.total_rows: int | None = None
        self._largest = largest
        self._has_inexact_json = False
        self._masker = masker
        self._masked = False
        self._widest = 1
        self._json = io.BytesIO()

    def begin(self, columns: list[tuple[str, str]]) -> None:
        masker = self._masker.for_data
        named = [{"name": masker.text(name), "type": kind} for name, kind in columns]
        self._masked = [column["name"] for column in named] != [name for name, _ in columns]
        self._json.write(b'{"columns":%b,"rows":[' % orjson.dumps(named))

    def watching(self, read: CellParser) -> CellParser:
        """Notes if a cell is not quite the JSON that it was read from."""

        def read_and_compare(text: str) -> JsonValue:
            cell = read(text)
            self._has_inexact_json = self._has_inexact_json or not is_same_json(cell, text)
            return cell

        return read_and_compare if read is read_json else read

    async def fill(
        self, columns: Sequence[ResultColumn], fetch: Callable[[int], Awaitable[Sequence[Row]]]
    ) -> None:
        """Fetches no more rows than it wants."""
        readers = [self.watching(cell_reader(column.kind)) for column in columns]
        while wanted := self.wanted():
            batch = await fetch(wanted)
            pairs = (zip(readers, row, strict=True) for row in batch)
            self.add([[None if v is None else read(v) for read, v in row] for row in pairs])
            if len(batch) < wanted:
                break

    def wanted(self) -> int:
        """How many rows to fetch next: few while they are wide, and `limit` + 1 in all."""
        if self.truncated:
            return 0
        fitting = min(BATCH_BYTES // self._widest, LARGEST_BATCH, max(FIRST_BATCH, 4 * self.count))
        return min(max(fitting, 1), self.limit + 1 - self.count)

    def add(self, rows: list[list[JsonValue]]) -> None:
        masker = self._masker.for_data
        suspect = masker.longest and masker.finds_in(rows)
        for row in rows:
            shown = [masker.data(cell) for cell in row] if suspect else row
            text = orjson.dumps(shown)
            too_large = self._json.tell() + len(text) + ROOM_FOR_END > self._largest
            if self.count == 0 and row:
                self.output = bounded_output(shown[0], masked=shown[0] != row[0])
            if self.count == self.limit or too_large:
                self.truncated = True
                return
            self._masked |= shown != row
            self._widest = max(self._widest, len(text))
            self._json.write(b"," + text if self.count else text)
            self.count += 1

    def summary(self) -> str:
        rows = f"{self.count:,} row{'' if self.count == 1 else 's'}"
        if not self.truncated:
            return rows
        limit = "`limit`" if self.count == self.limit else f"{self._largest >> 20} MiB"
        return f"the first {rows}, cut at {limit}"

    def finish(self) -> bytes:
        if not self._json.tell():
            self.begin([])
        end: dict[str, int] = {"truncated": self.truncated, "masked": self._masked}
        if self.total_rows is not None:
            end["total_rows"] = self.total_rows
        if self._has_inexact_json:
            end["inexact_json"] = True
        self._json.write(b"]," + orjson.dumps(end)[1:])
        return self._json.getvalue()
