"""Reads any database, through its driver's rows."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Self, TypeVar

from headrace_executor.databases.generic import types
from headrace_executor.databases.generic.session import Session
from headrace_executor.output.result_columns import Row
from headrace_executor.rows import lines
from headrace_executor.rows.columns import NUMBERS, Column, Kind, Type
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.rows.values.numbers import NUMERAL

R = TypeVar("R")

BLIND_FETCH = 100
"""The most rows to fetch at once, where the next ones may be of any width."""
MOST_ROWS, MOST_BYTES = 2000, 8 * 1024 * 1024
"""Of one fetch, where the widest row is known."""
LONG = (Kind.TEXT, Kind.BYTES, Kind.JSON, Kind.ARRAY, Kind.OTHER)
CELL_END, NO_VALUE = (m.decode(errors="surrogateescape") for m in (lines.CELL_END, lines.NO_VALUE))
MOMENTS = {Kind.DATE: "DATE", Kind.TIMESTAMP: "TIMESTAMP", Kind.INSTANT: "TIMESTAMP"}


class Reader:
    """`rows` is always SQL: what follows FROM."""

    streams_beside_writer = False
    """Whether it can be read while another session writes in the same database."""
    sends_binary = False
    is_nan = ""
    """SQL that finds a NaN, where that is not taken for the greatest number."""
    length = ""
    """SQL for the size of a value, where one more pass over the rows costs little."""
    clocks = ""
    """A query for the server's time in UTC and in its own zone. Else the executor's is taken."""
    warning = ""
    """For the run log, once `begin` has found what reading costs the source."""
    text_checksum, number_checksum = "", "CAST({} AS DECIMAL(38, 0))"

    def __init__(self, session: Session) -> None:
        self.session = session

    async def columns(self, rows: str, table: list[str] | None) -> list[Column]:
        async with self.session.query(f"SELECT * FROM {rows} WHERE 1 = 0") as found:
            return [types.column_of(column) for column in found.columns]

    async def sessions_for(self, readers: int, rows: str, table: list[str] | None) -> int:
        """How many more it takes for so many to see the same rows. 0, if they cannot."""
        return 0

    async def begin(self, others: Sequence[Self], rows: str) -> Sequence[Self]:
        """Gives the readers that see one snapshot. One alone reads in a single statement."""
        if self.session.transactional and not self.session.in_transaction:
            await self.session.begin()
        return [self]

    async def send(self, plan: Plan, rows: str, deliver: Deliver) -> None:
        most = await self._most_at_once(plan.pairs, rows) if self.length else BLIND_FETCH
        async with self.session.query(f"SELECT {self._selected(plan.pairs)} FROM {rows}") as found:
            await gather(found.fetch, self._lines, deliver, most)

    async def end(self) -> None:
        """Gives up its locks, for which a change of the same table would wait for ever."""
        if self.streams_beside_writer:
            await self.session.rollback()

    async def values(self, column: Column, rows: str) -> list[str]:
        """The few values of one column, as they travel. NULL is left out."""
        found = await self.lines_in(Plan([Pair(0, column, column)]), rows)
        return [value for (value,) in lines.rows_in(found) if value is not None]

    async def lines_in(self, plan: Plan, rows: str) -> bytes:
        """Of a few rows."""
        batches: list[bytes] = []

        async def keep(batch: bytes) -> None:
            batches.append(batch)

        await self.send(plan, rows, keep)
        return b"".join(batches)

    def extreme_of(self, column: Column, function: str) -> str:
        """SQL for its `min` or `max`, which is NULL where there are no rows."""
        return f"{function}({self.name_of(column)})"

    def at_least(self, column: Column, value: str) -> str:
        name = self.name_of(column)
        condition = f"{name} >= {self.literal(column.type, value)}"
        if self.is_nan and column.type.kind is Kind.FLOAT:
            return f"({condition} OR {self.is_nan.format(name)})"
        return condition

    def as_time_since(self, column: Column, moment: str) -> str | None:
        """Where the database can compare times that are kept as text as times."""
        return None

    def characters_in(self, text: str) -> str:
        return f"{self.session.dialect.length_function}({text})"

    def checksum_of(self, column: Column) -> str:
        """SQL for a number that stands for the value, and whose sum is exact."""
        name = self.name_of(column)
        if column.type.kind is Kind.TEXT:
            return self.text_checksum.format(name) or self.characters_in(name)
        if column.type.kind is Kind.FLOAT:  # whose own sum depends on the order of the rows
            return self.text_checksum.format(name) or self.number_checksum.format(f"{name} * 1e6")
        return self.number_checksum.format(name)

    async def one_row(self, question: str) -> Sequence[str | None]:
        [row] = await self.session.rows_of(question)
        return [None if value is None else str(value) for value in row]

    async def open_transactions(self, rows: str, known: Collection[str]) -> dict[str, str]:
        """None, where the database does not tell."""
        return {}

    def less_than(self, column: Column, value: str) -> str:
        return f"{self.name_of(column)} < {self.literal(column.type, value)}"

    def literal(self, kind: Type, value: str) -> str:
        dialect = self.session.dialect
        if kind.kind in NUMBERS and NUMERAL.fullmatch(value):
            return value
        if kind.kind is Kind.INSTANT and value.endswith("+00"):
            value += ":00"
        typed = kind.kind in MOMENTS and dialect.typed_times
        return f"{MOMENTS[kind.kind] if typed else ''} {dialect.quote_text(value)}".strip()

    def name_of(self, column: Column) -> str:
        return self.session.dialect.quote_name(column.name)

    def text_of(self, column: Column) -> str:
        """SQL for a value as it travels. Needed only where Spark reads the database itself."""
        raise NotImplementedError

    async def _most_at_once(self, pairs: list[Pair], rows: str) -> int:
        names = [self.name_of(pair.source) for pair in pairs if pair.source.type.kind in LONG]
        if not names:
            return MOST_ROWS
        longest = ", ".join(f"max({self.length.format(name)})" for name in names)
        [lengths] = await self.session.rows_of(f"SELECT {longest} FROM (SELECT * FROM {rows})")
        return min(MOST_ROWS, MOST_BYTES // (1 + sum(int(length or 0) for length in lengths)))

    def _selected(self, pairs: list[Pair]) -> str:
        return ", ".join(self.name_of(pair.source) for pair in pairs)

    def _lines(self, rows: Sequence[Row]) -> bytes:
        texts = (CELL_END.join([NO_VALUE if v is None else str(v) for v in row]) for row in rows)
        return lines.lines_of_marked([text.encode(errors="surrogateescape") for text in texts])


async def gather(
    fetch: Callable[[int], Awaitable[Sequence[R]]],
    write: Callable[[Sequence[R]], bytes],
    deliver: Deliver,
    most: int,
) -> None:
    """Deliver batches of a good size, and fetch few rows at once while they are wide."""
    parts: list[bytes] = []
    size, count = 0, 1
    while rows := await fetch(count):
        parts.append(write(rows))
        size += len(parts[-1])
        fitting = lines.BATCH_BYTES * len(rows) // len(parts[-1])
        count = max(min(fitting, count * 4, most), 1)
        if size >= lines.BATCH_BYTES:
            await deliver(b"".join(parts))
            parts, size = [], 0
        await asyncio.sleep(0)
    await deliver(b"".join(parts))
