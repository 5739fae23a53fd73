"""One load, step by step: settle the columns, clear, write, merge, commit."""

import asyncio
import contextlib
import importlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any

from headrace.definitions.fields import Language
from headrace.definitions.jobs.load import LOADED_BY_JAR, NEEDS_JAR, NO_ROWS, ColumnMapping, LoadJob
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.problems import listed, quoted
from headrace.results.models import Output
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import parts_for
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.databases.transaction import Transaction
from headrace_executor.errors import JobError
from headrace_executor.loading import column_matching
from headrace_executor.loading.sql_fragments import phrase_of, rendered
from headrace_executor.loading.transfer import Transfer, counted
from headrace_executor.loading.watermarks import unless_secret
from headrace_executor.loading.witness_rows import Loss, Witnesses
from headrace_executor.output.masking import MaskedStream, Masker
from headrace_executor.rows.column_names import meant_by
from headrace_executor.rows.columns import Column
from headrace_executor.rows.source import MisfitError, Plan, Source
from headrace_executor.rows.values.datetimes import ZERO_DATE
from headrace_executor.runtime.context import Context, Result

WRITERS = ("postgres", "mysql", "duckdb", "sqlite")
LONGEST_SHOWN = 100
ZERO_DATE_ADVICE = "To load such dates as NULL, add `zero_dates_as_null: true` to the source"
UNCHANGED = "Rolled back: the load has changed nothing."

Step = Callable[[Session], Awaitable[None]]


async def load(context: Context, job: LoadJob, source: Source) -> Result:
    async with open_load(context, job) as loading:
        return await loading.run(source)


@contextlib.asynccontextmanager
async def open_load(context: Context, job: LoadJob) -> AsyncIterator["Load"]:
    """`job` is as it was written."""
    table = rendered(context, "target.table", job.target.table, Language.TABLE)
    async with open_session(context, job.target.connection) as session:
        condition = phrase_of(
            context, "target.replace_where", job.target.replace_where, session.dialect
        )
        address = session.address
        context.submit_log.say(
            f'Loading {table} on "{address.connection}" ({address.place}), mode {job.mode}.'
        )
        yield Load(context, job, await writer_for(session, table), table, condition)


async def writer_for(session: Session, table: str) -> Writer:
    """Loaded on use, with its driver."""
    if not session.transactional:
        raise JobError(
            f'"{session.address.connection}" has no transactions, so a load could not be undone. '
            "It can be a source, but not a target"
        )
    if session.dialect.name in LOADED_BY_JAR and not session.address.driver:
        why = NEEDS_JAR.format(session.dialect.title)
        raise JobError(f'cannot load "{session.address.connection}": {why}')
    name = session.dialect.name if session.dialect.name in WRITERS else "jdbc"
    module = await asyncio.to_thread(
        importlib.import_module, f"headrace_executor.databases.{name}.writer"
    )
    writer: Writer = module.WRITER(session, await parts_for(session, table))
    return writer


async def columns_of(writer: Writer, job: LoadJob, table: str) -> list[Column]:
    """None, if the table is to be created."""
    columns = await writer.columns()
    if not (columns or job.target.create):
        said = f" ({writer.absence})" if writer.absence else ""
        raise JobError(f"the table {table} was not found{said}. To make it, add `create: true`")
    return columns


class Load:
    def __init__(
        self, context: Context, job: LoadJob, writer: Writer, table: str, condition: str | None
    ) -> None:
        self.session = writer.session
        self._context, self._job, self._writer = context, job, writer
        self._table, self._condition = table, condition
        self._say = context.run_log.say
        self._transaction = Transaction(context, writer.session, job.target.connection)
        self._has_begun = self._created = False
        self._columns: list[Column] = []
        """The target's. None, while it is yet to be created."""
        self._plan = Plan([])
        self._watermark: Any = None

    async def begin(self) -> None:
        """Its transaction, with its turn at the table if it needs one."""
        if self._has_begun:
            return
        self._has_begun, writer = True, self._writer
        with self._undoing():
            self._columns = await columns_of(writer, self._job, self._table)
            await self._transaction.prepare(writer.parts)
            await writer.begin()
            if not self._columns:
                await writer.take_turn()
                self._columns = await writer.columns()
            if self._columns and self._job.takes_turns:
                await writer.take_turn()

    async def loss(self) -> Loss | None:
        """Why the target no longer has the rows that the job's watermark stands for."""
        work = self._context.work
        if work.watermark is None or work.watermark_notes.get("by_hand"):
            return None
        if not self._columns:
            return Loss(f"the table {self._table} does not exist")
        with self._undoing():
            return await self._witnesses().loss(work.watermark_notes, self._table)

    async def run(
        self,
        source: Source,
        *,
        columns: list[ColumnMapping] | None = None,
        binary: bool = False,
        first: Step | None = None,
    ) -> Result:
        """`columns` stand in for the job's. `binary` says that the source can send that format too.

        `first` is done in the load's transaction, before any change.
        """
        await self.begin()
        mappings = self._job.columns if columns is None else columns
        self._watermark = unless_secret(self._context, source.watermark)
        with self._undoing():
            try:
                if first:
                    await first(self.session)
                transfer = await self._fill(source, mappings, binary=binary)
            except MisfitError as misfit:
                raise JobError(self._worded(source, misfit)) from None
        result = Result(Output(value=transfer.rows), watermark=self._watermark)
        failure = f"cannot commit the load of {self._table}"
        await self._transaction.commit(result, failure, self._writer.creation)
        self._say(f"Loaded {transfer.summary()}")
        return result

    @contextlib.contextmanager
    def _undoing(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            self._say(UNCHANGED)
            raise JobError(f"cannot load {self._table}: {error}") from None
        except JobError:
            self._say(UNCHANGED)
            raise

    async def _fill(
        self, source: Source, mappings: list[ColumnMapping], *, binary: bool
    ) -> Transfer:
        job, writer, condition = self._job, self._writer, self._condition
        if not self._columns:
            await self._create(
                [column for _, column in column_matching.chosen(source.columns, mappings)]
            )
        pairs = column_matching.paired(source.columns, mappings, self._columns, self._table)
        self._plan = await writer.plan(pairs, binary=binary)
        for pair in self._plan.pairs:
            ours, theirs = pair.source, pair.target
            self._context.submit_log.say(
                f"  {ours.name} ({ours.type}) -> {theirs.name} ({theirs.type})"
            )
        loaded = [pair.target for pair in self._plan.pairs]
        keys = column_matching.key_names(job.keys, loaded)
        deleted: int | None = 0
        if job.deletes and not self._created:
            deleted = await writer.clear(condition)
            self._say(f"Replacing {'the rows' if deleted is None else counted(deleted)}")
        table = await writer.stage(loaded, keys) if job.mode == "upsert" else writer.table
        transfer = Transfer(source, writer, self._plan)
        await transfer.run(table, self._say)
        if deleted != 0 and not (transfer.rows or job.allow_empty):
            raise JobError(f"cannot load {self._table}: {NO_ROWS}")
        if job.mode == "upsert":
            self._say(f"Merging {counted(transfer.rows)} by {listed(keys, 'and')}")
            async with self._renewing_witnesses(loaded, keys, transfer.rows):
                await writer.merge(loaded, keys)
        elif condition and not self._created:
            await self._check_replaced(condition, transfer.rows)
        await writer.cascades.before_commit()
        await writer.advance_sequences([column.name for column in loaded])
        return transfer

    def _witnesses(self) -> Witnesses:
        return Witnesses(self._writer, self._columns, self._context.masker)

    @contextlib.asynccontextmanager
    async def _renewing_witnesses(
        self, loaded: list[Column], names: list[str], rows: int
    ) -> AsyncIterator[None]:
        """Around the merge. The new ones vouch for earlier rows too, so the old must be there."""
        if not isinstance(self._watermark, dict):
            yield
            return
        witnesses, notes = self._witnesses(), self._watermark["notes"]
        keys = [column for name in names for column in loaded if column.name == name]
        column = incremental_column(self._job, loaded)
        if rows:
            if not await witnesses.has_any(notes.get("rows", [])):
                raise JobError(
                    f"the table {self._table} lost rows while the source was read. Run the job "
                    "again, and it reads every row"
                )
            has_moved = self._watermark["value"] != self._context.work.watermark
            notes = notes | await witnesses.before_merge(notes, keys, column, has_moved=has_moved)
        yield
        notes = notes | await witnesses.after_merge(notes, keys, column)
        self._watermark = self._watermark | {"notes": notes}

    async def _check_replaced(self, condition: str, rows: int) -> None:
        """All that met the condition was deleted, so what meets it now is of this load."""
        if rows and (outside := rows - await self._writer.count(condition)) > 0:
            raise JobError(
                f"`replace_where` does not cover {counted(outside)} of the {rows:,} to load, which "
                "each run would add again. Give the source a `where` that leaves such rows out"
            )

    async def _create(self, wanted: list[Column]) -> None:
        writer = self._writer
        await writer.create(wanted, column_matching.key_names(self._job.keys, wanted))
        self._say(f"Creating {self._table}")
        self._created, self._columns = True, await writer.columns()
        if not self._columns:
            raise DatabaseError(f"its columns cannot be read. {writer.absence}")

    def _worded(self, source: Source, misfit: MisfitError) -> str:
        pair = None if misfit.cell is None else self._plan.pairs[misfit.cell]
        place = source.place(misfit.row, pair)
        start = f"{place}: " if place else ""
        if pair is None:
            return f"{start}cannot load {self._table}: {misfit.why}"
        column = f"the column {quoted(pair.target.name)} ({pair.target.type}) of {self._table}"
        if misfit.value is None:
            return f"{start}a value does not fit {column}: {misfit.why}"
        value = shown(misfit.value, self._context.masker)
        is_zero = pair.source.type.dialect == "mysql" and misfit.value.startswith(ZERO_DATE)
        advice = ZERO_DATE_ADVICE if is_zero else source.advice
        return f"{start}{value} does not fit {column}: it {misfit.why}. {advice}"


def incremental_column(job: LoadJob, loaded: list[Column]) -> Column | None:
    """The target's, if it is loaded as it is."""
    assert isinstance(job, SyncJob)
    assert job.incremental
    name = job.incremental.column
    if job.columns:
        plain = [each for each in job.columns if not each.transform]
        if not (found := meant_by(name, [each.from_ or "" for each in plain])):
            return None
        name = plain[found[0]].to or name
    found = meant_by(name, [column.name for column in loaded])
    return loaded[found[0]] if len(found) == 1 else None


def shown(value: str, masker: Masker) -> str:
    """Masked before it is cut. One that the database has cut may end in the start of a secret."""
    whole = not value.endswith("...")
    data = MaskedStream(masker).feed(value.removesuffix("...").encode(), last=whole)
    text = data.decode(errors="replace")
    is_cut = not whole or len(text) > LONGEST_SHOWN
    return json.dumps(text[:LONGEST_SHOWN] + "…" * is_cut, ensure_ascii=False)
