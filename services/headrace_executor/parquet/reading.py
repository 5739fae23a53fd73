"""A Parquet file as a table: its columns, its first rows, and a source for a load."""

import contextlib
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from headrace.definitions.problems import quoted
from headrace.results import parquet_columns
from headrace.results.parquet_columns import NO_COLUMNS, ParquetColumn, Rows
from headrace.sqltext.dialects import DUCKDB
from headrace_executor.databases.child.session import ChildSession
from headrace_executor.databases.connect import connected
from headrace_executor.databases.duckdb import types
from headrace_executor.databases.generic.address import Address
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.errors import JobError
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.output.tables import TableWriter
from headrace_executor.parquet import int96
from headrace_executor.parquet.cells import AS_LINES, cell_of
from headrace_executor.parquet.spark_types import spark_type_of
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.file_reader import UNTYPED
from headrace_executor.rows.pipe import piped, whole_lines
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.runtime.context import Context

# With threads for I/O, DuckDB would pile up the lines that a slower target has yet to take.
SET_UP = (
    "SET enable_external_file_cache = false; SET enable_geoparquet_conversion = false; "
    "SET async_threads = 0"
)
NANOSECONDS = {
    "TIMESTAMP_NS": "epoch_ns({}) % 1000 <> 0",
    "TIMESTAMPTZ_NS": "epoch_ns({}) % 1000 <> 0",
    "TIME_NS": "nanosecond({}) % 1000 <> 0",
}

KnownTypes = dict[object, list[Type]]
"""What DuckDB has answered for earlier files, by their schemas."""


@contextlib.asynccontextmanager
async def open_duckdb(context: Context) -> AsyncIterator[ChildSession]:
    """It has a job's rights, and reads the files that are put in its `folder`."""
    async with connected(context, Address("Parquet", DUCKDB)) as session:
        assert isinstance(session, ChildSession)
        await session.execute(f"{parquet_columns.SET_UP}; {SET_UP}")
        yield session


class ParquetFile:
    advice = "Change the column's type, or cut the value with a `transform`"
    watermark = None

    def __init__(self, session: ChildSession, user: JobUser, title: str) -> None:
        """`title` is what an error calls it."""
        self.columns: Sequence[Column] = []
        self.count = 0
        self.title = title
        self._session, self._user = session, user
        self._stored: list[ParquetColumn] = []
        self._rows = self._file = ""

    @property
    def is_exact(self) -> bool:
        return not any(column.inexact for column in self._stored)

    def require_exact(self, indexes: Iterable[int]) -> None:
        for stored in (self._stored[index] for index in indexes):
            if why := stored.inexact:
                column = f"the column {quoted(stored.name)} of {self.title}"
                raise JobError(f"{column} {why}, so it cannot be read exactly. Make it text")

    def spark_type(self, index: int) -> str | None:
        """As what Spark reads the same values from that column, if it can."""
        stored, declared = self._stored[index], self.columns[index].type.declared
        is_half = "FIXED_LEN_BYTE_ARRAY" in stored.stored_as and "FLOAT" in declared
        namesakes = [each for each in self._stored if each.name.lower() == stored.name.lower()]
        is_plain = len(namesakes) == 1 and stored.name != "_metadata" and not is_half
        return spark_type_of(declared) if is_plain and not stored.inexact else None

    async def open(self, path: Path, known: KnownTypes | None = None) -> None:
        self._file = DUCKDB.quote_text(str(path))
        with self._explaining_errors():
            try:
                questions = parquet_columns.questions(self._file)
                schema, notes = [await self._session.rows_of(question) for question in questions]
            except DatabaseError as error:
                if NO_COLUMNS in str(error):
                    return
                raise
            self._stored = parquet_columns.columns_of(schema, notes)
            if self._stored:
                rows = await self._with_int96(schema)
                await self._look_at_values(rows, await self._types(rows, schema, known))

    async def fill(self, table: TableWriter) -> None:
        """With as many of the first rows as it takes."""
        table.begin([(column.name, column.type.declared or "VARCHAR") for column in self.columns])
        if not self.count:
            return
        with self._explaining_errors():
            async with self._session.query(f"FROM {self._rows}", table.limit + 1) as rows:
                await table.fill(rows.columns, rows.fetch)

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        """DuckDB writes the lines into a pipe, and so reads on while they are loaded."""
        self.require_exact(pair.index for pair in plan.pairs)
        cells = ", ".join(
            f"{cell_of(f'v{pair.index}', pair.source.type, pair.target.type)} AS cell{at}"
            for at, pair in enumerate(plan.pairs)
        )
        pipe = self._session.folder / "~rows"
        copy = f"COPY (SELECT {cells} FROM {self._rows}) TO {DUCKDB.quote_text(str(pipe))}"
        with self._explaining_errors():
            async with piped(pipe, self._user, self._session.execute(f"{copy} {AS_LINES}")) as sent:
                async for batch in whole_lines(sent):
                    await deliver(batch)

    def place(self, row: int | None, pair: Pair | None) -> str:
        return self.title if row is None else f"row {row + 1:,} of {self.title}"

    async def _with_int96(self, schema: Rows) -> str:
        """What follows FROM. No type of DuckDB's holds every INT96, so the values decide."""
        in_parts = parquet_columns.rows_of(self._file, schema, "struct")
        found = {at: each for at, each in enumerate(self._stored) if int96.NAME in each.stored_as}

        async def has_any(condition: str) -> bool:
            question = f"SELECT 1 FROM {in_parts} WHERE {condition} LIMIT 1"
            return bool(condition and await self._session.rows_of(question))

        is_fine = await has_any(" OR ".join(map(int96.has_nanoseconds, found.values())))
        for at, column in found.items():
            if is_fine and await has_any(int96.is_far(column)):
                column = column._replace(inexact=int96.TOO_FAR, only_if=None)
            self._stored[at] = int96.as_instants(column, is_fine=is_fine)
        read_as = "timestamp_ns" if is_fine else "timestamp"
        return parquet_columns.rows_of(self._file, schema, read_as)

    async def _types(self, rows: str, schema: Rows, known: KnownTypes | None) -> list[Type]:
        values = ", ".join(f"{each.sql} AS v{at}" for at, each in enumerate(self._stored))
        self._rows = f"(SELECT {values} FROM {rows})"
        known = {} if known is None else known
        if (key := (self._rows.replace(self._file, ""), *map(tuple, schema))) not in known:
            described = await types.columns_of(self._session, self._rows)
            known[key] = [as_loaded(column.type) for column in described]
        return known[key]

    async def _look_at_values(self, rows: str, kinds: list[Type]) -> None:
        """Most columns of nanoseconds hold whole microseconds, and then no value needs a check."""
        conditions = {
            at: condition
            for at, (each, kind) in enumerate(zip(self._stored, kinds, strict=True))
            if (condition := each.only_if or NANOSECONDS.get(kind.declared, "").format(each.sql))
        }
        asked = "".join(f", bool_or({condition})" for condition in conditions.values())
        [[count, *answers]] = await self._session.rows_of(f"SELECT count(*){asked} FROM {rows}")
        self.count, kinds = int(count or 0), list(kinds)
        for at, answer in zip(conditions, answers, strict=True):
            if answer != "t" and self._stored[at].only_if:
                self._stored[at] = self._stored[at]._replace(inexact=None)
            elif answer != "t":
                kinds[at] = replace(kinds[at], scale=6)
        found = zip(self._stored, kinds, strict=True)
        self.columns = [
            Column(each.name, UNTYPED if each.is_null else kind) for each, kind in found
        ]

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            why = str(error).replace(self._file.strip("'"), self.title)
            raise JobError(f"cannot read {self.title}: {why}") from None


def as_loaded(stored: Type) -> Type:
    """The lists in a list may differ in length, which no array of two dimensions allows."""
    if stored.element and stored.element.kind in (Kind.ARRAY, Kind.JSON):
        return replace(stored, kind=Kind.JSON, element=None)
    if stored.element and stored.element.declared == parquet_columns.UNTYPED:
        return Type(Kind.ARRAY, element=UNTYPED)
    return stored
