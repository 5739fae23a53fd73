"""A Parquet file as a table: its columns, its first rows, and a source for a load."""

import contextlib
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from headrace.definitions.problems import quoted
from headrace.results import parquet_columns
from headrace.results.parquet_columns import NO_COLUMNS, ParquetColumn
from headrace.sqltext.dialects import DUCKDB
from headrace_executor.databases.child.session import ChildSession
from headrace_executor.databases.connect import connected
from headrace_executor.databases.duckdb.reader import DuckdbReader
from headrace_executor.databases.generic.address import Address
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.errors import JobError
from headrace_executor.output.tables import TableWriter
from headrace_executor.rows.columns import Column
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.runtime.context import Context


@contextlib.asynccontextmanager
async def open_duckdb(context: Context) -> AsyncIterator[ChildSession]:
    """It has a job's rights, and reads the files that are put in its `folder`."""
    async with connected(context, Address("Parquet", DUCKDB)) as session:
        assert isinstance(session, ChildSession)
        await session.execute(parquet_columns.SET_UP)
        yield session


class ParquetFile:
    advice = "Change the column's type, or cut the value with a `transform`"
    watermark = None

    def __init__(self, session: ChildSession, title: str) -> None:
        """`title` is what an error calls it."""
        self.columns: Sequence[Column] = []
        self.count = 0
        self._reader, self._title = DuckdbReader(session), title
        self._stored: list[ParquetColumn] = []
        self._rows = ""

    @property
    def is_exact(self) -> bool:
        return not any(column.inexact for column in self._stored)

    def require_exact(self, indexes: Iterable[int]) -> None:
        for name, _, why, _ in (self._stored[index] for index in indexes):
            if why:
                column = f"the column {quoted(name)} of {self._title}"
                raise JobError(f"{column} {why}, so it cannot be read exactly. Make it text")

    async def open(self, path: Path) -> None:
        session, file = self._reader.session, DUCKDB.quote_text(str(path))
        with self._explaining_errors():
            try:
                questions = parquet_columns.questions(file)
                schema, arrow = [await session.rows_of(question) for question in questions]
            except DatabaseError as error:
                if NO_COLUMNS in str(error):
                    return
                raise
            self._stored = parquet_columns.columns_of(schema, arrow)
            if not self._stored:
                return
            rows = parquet_columns.rows_of(file, schema)
            for at, column in enumerate(self._stored):
                asked = f"SELECT 1 FROM {rows} WHERE {column.only_if} LIMIT 1"
                if column.only_if and not await session.rows_of(asked):
                    self._stored[at] = column._replace(inexact=None)
            values = ", ".join(f"{each.sql} AS v{at}" for at, each in enumerate(self._stored))
            self._rows = f"(SELECT {values} FROM {rows})"
            found = zip(self._stored, await self._reader.columns(self._rows, None), strict=True)
            self.columns = [Column(stored.name, column.type) for stored, column in found]
            [[count]] = await session.rows_of(f"SELECT count(*) FROM {self._rows}")
            self.count = int(count or 0)

    async def fill(self, table: TableWriter) -> None:
        """With as many of the first rows as it takes."""
        table.begin([(column.name, column.type.declared) for column in self.columns])
        if not self.count:
            return
        with self._explaining_errors():
            async with self._reader.session.query(f"FROM {self._rows}", table.limit + 1) as rows:
                await table.fill(rows.columns, rows.fetch)

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        self.require_exact(pair.index for pair in plan.pairs)
        pairs = [replace(p, source=replace(p.source, name=f"v{p.index}")) for p in plan.pairs]
        with self._explaining_errors():
            await self._reader.send(Plan(pairs), self._rows, deliver)

    def place(self, row: int | None, pair: Pair | None) -> str:
        return self._title if row is None else f"row {row + 1:,} of {self._title}"

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            raise JobError(f"cannot read {self._title}: {error}") from None
