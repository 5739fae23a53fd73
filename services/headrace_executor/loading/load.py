"""One load, step by step: settle the columns, clear, write, merge, commit."""

import asyncio
import importlib
import json
from collections.abc import Awaitable, Callable

from headrace.definitions.checks.load_items import item_clash
from headrace.definitions.fields import Language
from headrace.definitions.jobs.load import NO_ROWS, LoadJob
from headrace.definitions.problems import listed, quoted
from headrace.runs.results import Output
from headrace_executor.connectors.databases.committing import Transaction
from headrace_executor.connectors.databases.errors import DatabaseError
from headrace_executor.connectors.databases.opening import open_session
from headrace_executor.connectors.databases.session import Session
from headrace_executor.context import Context, Result
from headrace_executor.errors import JobError
from headrace_executor.loading import matching
from headrace_executor.loading.columns import Column
from headrace_executor.loading.naming import parts_for
from headrace_executor.loading.phrases import phrase_of, rendered
from headrace_executor.loading.source import MisfitError, Plan, Source
from headrace_executor.loading.transfer import Transfer, counted
from headrace_executor.loading.writers.writer import Writer
from headrace_executor.masking import MaskedStream, Masker

WRITERS = ("postgres", "mysql", "duckdb", "sqlite")
LONGEST_SHOWN = 100
UNCHANGED = "Rolled back: the load has changed nothing."

Step = Callable[[Session], Awaitable[None]]


async def load(
    context: Context,
    job: LoadJob,
    source: Source,
    *,
    binary: bool = False,
    first: Step | None = None,
) -> Result:
    """`job` is as it was written. `binary` says that the source can send that format too.

    `first` is done in the load's transaction, before all else.
    """
    table = rendered(context, "target.table", job.target.table, Language.TABLE)
    async with open_session(context, job.target.connection) as session:
        condition = phrase_of(
            context, "target.replace_where", job.target.replace_where, session.dialect
        )
        address = session.address
        context.submit_log.say(
            f'Loading {table} on "{address.connection}" ({address.place}), mode {job.mode}.'
        )
        writer = await writer_for(session, table)
        return await Load(context, job, source, writer, table, first).run(condition, binary=binary)


def check_items(context: Context, job: LoadJob) -> None:
    """A stored version may be older than the check that refuses it."""
    scope = context.work.scope
    if scope.loop and (clash := item_clash(job, scope.variable_format)):
        _, message, advice = clash
        raise JobError(f"the job {message}. {advice}")


async def writer_for(session: Session, table: str) -> Writer:
    """Loaded on use, with its driver."""
    if not session.transactional:
        raise JobError(
            f'"{session.address.connection}" has no transactions, so a load could not be undone. '
            "It can be a source, but not a target"
        )
    name = session.dialect.name if session.dialect.name in WRITERS else "others"
    module = await asyncio.to_thread(importlib.import_module, f"{__package__}.writers.{name}")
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
        self,
        context: Context,
        job: LoadJob,
        source: Source,
        writer: Writer,
        table: str,
        first: Step | None,
    ) -> None:
        self._context, self._job, self._source, self._writer = context, job, source, writer
        self._table, self._first = table, first
        self._say = context.run_log.say
        self._transaction = Transaction(context, writer.session, job.target.connection)
        self._created = False
        self._plan = Plan([])

    async def run(self, condition: str | None, *, binary: bool) -> Result:
        try:
            transfer = await self._fill(condition, binary=binary)
        except MisfitError as misfit:
            self._say(UNCHANGED)
            raise JobError(self._worded(misfit)) from None
        except DatabaseError as error:
            self._say(UNCHANGED)
            raise JobError(f"cannot load {self._table}: {error}") from None
        except JobError:
            self._say(UNCHANGED)
            raise
        result = Result(Output(value=transfer.rows), watermark=self._source.watermark)
        failure = f"cannot commit the load of {self._table}"
        await self._transaction.commit(result, failure, self._writer.creation)
        self._say(f"Loaded {transfer.summary()}")
        return result

    async def _fill(self, condition: str | None, *, binary: bool) -> Transfer:
        job, writer = self._job, self._writer
        pairs = matching.paired(self._source.columns, job.columns, await self._begin(), self._table)
        self._plan = await writer.plan(pairs, binary=binary)
        for pair in self._plan.pairs:
            ours, theirs = pair.source, pair.target
            self._context.submit_log.say(
                f"  {ours.name} ({ours.type}) -> {theirs.name} ({theirs.type})"
            )
        loaded = [pair.target for pair in self._plan.pairs]
        keys = matching.key_names(job.keys, loaded)
        deleted: int | None = 0
        if job.deletes and not self._created:
            deleted = await writer.clear(condition)
            self._say(f"Replacing {'the rows' if deleted is None else counted(deleted)}")
        table = await writer.stage(loaded, keys) if job.mode == "upsert" else writer.table
        transfer = Transfer(self._source, writer, self._plan)
        await transfer.run(table, self._say)
        if deleted != 0 and not (transfer.rows or job.allow_empty):
            raise JobError(f"cannot load {self._table}: {NO_ROWS}")
        if job.mode == "upsert":
            self._say(f"Merging {counted(transfer.rows)} by {listed(keys, 'and')}")
            await writer.merge(loaded, keys)
        elif condition and not self._created:
            await self._check_replaced(condition, transfer.rows)
        await writer.cascades.before_commit()
        await writer.advance_sequences([column.name for column in loaded])
        return transfer

    async def _check_replaced(self, condition: str, rows: int) -> None:
        """All that met the condition was deleted, so what meets it now is of this load."""
        if rows and (outside := rows - await self._writer.count(condition)) > 0:
            raise JobError(
                f"`replace_where` does not cover {counted(outside)} of the {rows:,} to load, which "
                "each run would add again. Give the source a `where` that leaves such rows out"
            )

    async def _begin(self) -> list[Column]:
        """The target's columns."""
        writer = self._writer
        columns = await columns_of(writer, self._job, self._table)
        await self._transaction.prepare(writer.parts)
        await writer.begin()
        if self._first:
            await self._first(writer.session)
        if not columns:
            await writer.take_turn()
            columns = await writer.columns()
        if not columns:
            wanted = [c for _, c in matching.chosen(self._source.columns, self._job.columns)]
            await writer.create(wanted, matching.key_names(self._job.keys, wanted))
            self._say(f"Creating {self._table}")
            self._created = True
            columns = await writer.columns()
        if not columns:
            raise DatabaseError(f"its columns cannot be read. {writer.absence}")
        return columns

    def _worded(self, misfit: MisfitError) -> str:
        pair = None if misfit.cell is None else self._plan.pairs[misfit.cell]
        place = self._source.place(misfit.row, pair)
        start = f"{place}: " if place else ""
        if pair is None:
            return f"{start}cannot load {self._table}: {misfit.why}"
        column = f"the column {quoted(pair.target.name)} ({pair.target.type}) of {self._table}"
        if misfit.value is None:
            return f"{start}a value does not fit {column}: {misfit.why}"
        value = shown(misfit.value, self._context.masker)
        return f"{start}{value} does not fit {column}: it {misfit.why}. {self._source.advice}"


def shown(value: str, masker: Masker) -> str:
    """Masked before it is cut. One that the database has cut may end in the start of a secret."""
    whole = not value.endswith("...")
    data = MaskedStream(masker).feed(value.removesuffix("...").encode(), last=whole)
    text = data.decode(errors="replace")
    is_cut = not whole or len(text) > LONGEST_SHOWN
    return json.dumps(text[:LONGEST_SHOWN] + "…" * is_cut, ensure_ascii=False)
