"""A database as a load's source. All its rows come from one snapshot."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import JsonValue

from headrace.definitions.fields import Language
from headrace.definitions.jobs.sync import SyncJob
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.reader import Reader
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.databases.registry import engine_of
from headrace_executor.errors import JobError
from headrace_executor.loading.column_matching import index_of
from headrace_executor.loading.from_database.partitions import parts_of
from headrace_executor.loading.from_database.watermarks import (
    DatabaseColumn,
    columns_beside_key,
    follow_kinds,
    follow_window,
)
from headrace_executor.loading.load_lineage import note_source, note_source_columns
from headrace_executor.loading.sql_fragments import rendered, sql_fragment
from headrace_executor.loading.table_names import parts_for
from headrace_executor.rows.columns import Column
from headrace_executor.rows.increments.column import IncrementError, PreviousWindow, PriorState
from headrace_executor.rows.increments.increment import find_increment
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.runtime.context import Context
from headrace_executor.waits import run_together

DEFAULT_PARTS = 4
ADVICE = "Change the column's type, or cut the value with a `transform` or in the source's `sql`"


@contextlib.contextmanager
def explaining_source_errors() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise JobError(f"cannot read the source: {error}") from None


async def reader_for(session: Session) -> Reader:
    engine = engine_of(session.dialect)
    if engine.reader_needs_own_driver and session.address.driver:
        return Reader(session)
    return (await engine.imported(engine.reader))(session)


class DatabaseSource:
    advice = ADVICE

    def __init__(self, context: Context, job: SyncJob, reader: Reader) -> None:
        self.reader = reader
        self.columns: Sequence[Column] = []
        self.watermark: JsonValue = None
        """An incremental job's new watermark, which `narrow` sets."""
        self.table: list[str] | None = None
        self.count = (
            (job.partitions or job.concurrency or DEFAULT_PARTS) if job.partition_key else 1
        )
        self.at_once = min(job.concurrency or DEFAULT_PARTS, self.count)
        """How many of the `count` parts are read at the same time."""
        self._context, self._job = context, job
        self.say = context.run_log.say
        self._from = self._where = ""

    @property
    def rows(self) -> str:
        """What follows FROM. More conditions can be added to it."""
        return f"{self._from} WHERE ({self._where or '1 = 1'}\n)"

    async def locate(self, *, alone: bool = False) -> None:
        """`alone` leaves out the rows of the tables that inherit from it."""
        context, source, session = self._context, self._job.source, self.reader.session
        place = f'"{session.address.connection}" ({session.address.place})'
        if source.table is None:
            context.submit_log.say(f"Reading a query on {place}.")
            query = sql_fragment(context, "source.sql", source.sql, session.dialect)
            self._from = f"({query}\n) source"
        else:
            table = rendered(context, "source.table", source.table, Language.TABLE)
            context.submit_log.say(f"Reading {table} on {place}.")
            self.table = await parts_for(session, table)
            self._from = "ONLY " * alone + sql_name(session, self.table)
        self._where = sql_fragment(context, "source.where", source.where, session.dialect) or ""
        if not context.work.probe:
            await note_source(context, self._job, session)

    async def describe(self) -> None:
        with explaining_source_errors():
            self.columns = await self.reader.columns(self._from, self.table)
        note_source_columns(self._context, self.columns)
        if self._job.source.zero_dates_as_null:
            if not self.reader.session.dialect.zero_dates:
                raise JobError("`zero_dates_as_null` is for a MySQL or MariaDB source. Remove it")
            self.columns = [with_zero_dates(each, as_null=True) for each in self.columns]

    async def narrow(self, prior: PriorState | None) -> None:
        """Narrows the source to the rows that an incremental job has yet to read."""
        if prior is None or self._job.incremental is None:
            return
        reader, say, chosen = self.reader, self.say, self.column(self._job.incremental.column)
        beside = columns_beside_key(self._job, self.columns, chosen)
        column, previous = DatabaseColumn(reader, self.rows, chosen, say, beside), None
        follow_kinds(self.columns, prior)
        if where := follow_window(self._context, self._job.source, reader.session.dialect, prior):
            rows = f"{self._from} WHERE ({where}\n)"
            previous = PreviousWindow(where, DatabaseColumn(reader, rows, chosen, say))
        names = [each.name for each in self.columns]
        with explaining_source_errors():
            try:
                condition, self.watermark = await find_increment(
                    column, prior, names, say, previous
                )
            except IncrementError as error:
                raise JobError(str(error)) from None
        self._where = f"({self._where or '1 = 1'}\n) AND {condition}"

    def place(self, row: int | None, pair: Pair | None) -> str:
        return ""  # rows of a table have no order

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        job, wanted = self._job, self.at_once
        with explaining_source_errors():
            more = wanted > 1 and await self.reader.sessions_for(wanted, self.rows, self.table)
        async with contextlib.AsyncExitStack() as sessions:
            others = [
                type(self.reader)(await sessions.enter_async_context(opening))
                for opening in (
                    open_session(self._context, job.source.database) for _ in range(more)
                )
            ]
            with explaining_source_errors():
                readers = await self.reader.begin(others, self._from)
                if self.reader.warning:
                    self.say(self.reader.warning)
                parts = iter(await self.parts(readers[0], shared=len(readers) > 1))
                await run_together(*(read(reader, parts, plan, deliver) for reader in readers))
                await self.reader.end()

    async def parts(self, reader: Reader, *, shared: bool) -> list[str]:
        """The SQL after FROM for each part. Parts need a `shared` snapshot, or a row could move."""
        job, rows = self._job, self.rows
        if job.partition_key is None:
            return [rows]
        key = self.column(job.partition_key)
        if not shared and self.at_once > 1:
            self.say("Reading in one statement, since parts of this source share no snapshot")
        conditions = await parts_of(reader, rows, key, self.count) if shared else []
        if conditions:
            self.say(f"Reading {len(conditions)} parts by {key.name}")
        return [f"{rows} AND {condition}" for condition in conditions] or [rows]

    def column(self, name: str) -> Column:
        """The column as the database compares it, with zero dates left as they are."""
        found = self.columns[index_of(name, self.columns, "the source")]
        return with_zero_dates(found, as_null=False)


def with_zero_dates(column: Column, *, as_null: bool) -> Column:
    return replace(column, type=replace(column.type, zero_is_null=as_null))


async def read(reader: Reader, parts: Iterator[str], plan: Plan, deliver: Deliver) -> None:
    for rows in parts:
        await reader.send(plan, rows, deliver)
