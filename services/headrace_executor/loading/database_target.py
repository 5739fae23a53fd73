"""A table of a database as a load's target. Every step is in one transaction."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from typing import Any

from headrace.definitions.ends.table_target import NEEDS_JAR
from headrace.definitions.fields import Language
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.problems import listed
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.databases.registry import engine_of
from headrace_executor.databases.transaction import Transaction
from headrace_executor.errors import JobError
from headrace_executor.loading import column_matching
from headrace_executor.loading.load import before_commit
from headrace_executor.loading.sql_fragments import rendered, sql_fragment
from headrace_executor.loading.table_names import parts_for
from headrace_executor.loading.transfer import counted
from headrace_executor.loading.witness_rows import LostRows, WitnessRows
from headrace_executor.rows.column_names import meant_by
from headrace_executor.rows.columns import Column
from headrace_executor.rows.increments.column import Notes
from headrace_executor.rows.source import Pair, Plan
from headrace_executor.rows.target import Feed
from headrace_executor.runtime.commit_requests import PreparedCommit
from headrace_executor.runtime.context import Context


@contextlib.asynccontextmanager
async def open_table(context: Context, job: LoadJob) -> AsyncIterator["DatabaseTarget"]:
    """`job` is as it was written."""
    table = rendered(context, "target.table", job.target.table_name, Language.TABLE)
    async with open_session(context, job.target.database) as session:
        condition = sql_fragment(
            context, "target.replace_where", job.target.replace_where, session.dialect
        )
        address = session.address
        context.submit_log.say(
            f'Loading {table} on "{address.connection}" ({address.place}), mode {job.mode}.'
        )
        yield DatabaseTarget(context, job, await writer_for(session, table), table, condition)


async def writer_for(session: Session, table: str) -> Writer:
    if not session.transactional:
        raise JobError(
            f'"{session.address.connection}" has no transactions, so a load could not be undone. '
            "It can be a source, but not a target"
        )
    if session.dialect.loads_through_jar and not session.address.driver:
        why = NEEDS_JAR.format(session.dialect.title)
        raise JobError(f'cannot load "{session.address.connection}": {why}')
    engine = engine_of(session.dialect)
    writer = await engine.imported(engine.writer)
    return writer(session, await parts_for(session, table))


async def columns_of(writer: Writer, job: LoadJob, table: str) -> list[Column]:
    """The table's columns, or none if it is to be created."""
    columns = await writer.columns()
    if not (columns or job.target.create):
        said = f" ({writer.absence})" if writer.absence else ""
        raise JobError(f"the table {table} was not found{said}. To make it, add `create: true`")
    return columns


class DatabaseTarget:
    def __init__(
        self, context: Context, job: LoadJob, writer: Writer, table: str, condition: str | None
    ) -> None:
        self.name, self.session, self.takes_nul = table, writer.session, writer.takes_nul
        self._context, self._job, self._writer, self._condition = context, job, writer, condition
        self._say = context.run_log.say
        self._transaction = Transaction(context, writer.session, job.target.database)
        self._has_begun = self._created = False
        self._columns: list[Column] = []
        """The table's columns. Empty while it is yet to be created."""
        self._loaded: list[Column] = []
        self._keys: list[str] = []
        self._stage: str | None = None
        """Of an upsert."""

    @contextlib.contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            raise JobError(f"cannot load {self.name}: {error}") from None

    async def begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun, writer = True, self._writer
        self._columns = await columns_of(writer, self._job, self.name)
        await self._transaction.prepare(writer.parts)
        await writer.begin()
        if not self._columns:
            await writer.take_turn()
            self._columns = await writer.columns()
        if self._columns and self._job.replaces_rows:
            await writer.take_turn()

    async def lost_rows(self) -> LostRows | None:
        """Why the table no longer has the rows that the job's watermark stands for."""
        work = self._context.work
        if work.watermark is None or work.watermark_notes.get("by_hand"):
            return None
        if not self._columns:
            return LostRows(f"the table {self.name} does not exist")
        with before_commit(self._context, self):
            return await self._witnesses().lost_rows(work.watermark_notes, self.name)

    async def columns_for(self, offered: list[Column]) -> list[Column]:
        if not self._columns:
            writer = self._writer
            await writer.create(offered, column_matching.key_names(self._job.keys, offered))
            self._say(f"Creating {self.name}")
            self._created, self._columns = True, await writer.columns()
            if not self._columns:
                raise DatabaseError(f"its columns cannot be read. {writer.absence}")
        return self._columns

    async def plan(self, pairs: list[Pair], *, binary: bool) -> Plan:
        return await self._writer.plan(pairs, binary=binary)

    async def make_room(self, plan: Plan) -> bool:
        self._loaded = [pair.target for pair in plan.pairs]
        self._keys = column_matching.key_names(self._job.keys, self._loaded)
        deleted: int | None = 0
        if self._job.deletes and not self._created:
            deleted = await self._writer.clear(self._condition)
            self._say(f"Replacing {'the rows' if deleted is None else counted(deleted)}")
        if self._job.mode == "upsert":
            self._stage = await self._writer.stage(self._loaded, self._keys)
        return deleted != 0

    async def write(self, feed: Feed) -> None:
        # `create` may have given the writer a temporary table in place of the real one.
        await self._writer.write(self._stage or self._writer.table, feed)

    async def finish(self, rows: int, watermark: Any) -> Any:
        if self._job.mode == "upsert":
            self._say(f"Merging {counted(rows)} by {listed(self._keys, 'and')}")
            if isinstance(watermark, dict):
                watermark = watermark | {"notes": await self._merge_with_witnesses(rows, watermark)}
            else:
                await self._writer.merge(self._loaded, self._keys)
        elif self._condition and not self._created:
            await self._check_replaced(self._condition, rows)
        await self._writer.cascades.before_commit()
        await self._writer.advance_sequences([column.name for column in self._loaded])
        return watermark

    async def prepare_commit(self) -> PreparedCommit:
        failure = f"cannot commit the load of {self.name}"
        return await self._transaction.prepare_commit(failure, self._writer.creation)

    def _witnesses(self) -> WitnessRows:
        return WitnessRows(self._writer, self._columns, self._context.masker)

    async def _merge_with_witnesses(self, rows: int, watermark: dict[str, Any]) -> Notes:
        """The new witness rows vouch for earlier rows too, so the old ones must still be there."""
        witnesses, notes = self._witnesses(), dict(watermark["notes"])
        keys = [column for name in self._keys for column in self._loaded if column.name == name]
        column = incremental_column(self._job, self._loaded)
        if rows:
            if not await witnesses.has_any(notes.get("rows", [])):
                raise JobError(
                    f"the table {self.name} lost rows while the source was read. Run the job "
                    "again, and it reads every row"
                )
            has_moved = watermark["value"] != self._context.work.watermark
            notes |= await witnesses.before_merge(notes, keys, column, has_moved=has_moved)
        await self._writer.merge(self._loaded, self._keys)
        return notes | await witnesses.after_merge(notes, keys, column)

    async def _check_replaced(self, condition: str, rows: int) -> None:
        """All that met the condition was deleted, so what meets it now is of this load."""
        if rows and (outside := rows - await self._writer.count(condition)) > 0:
            raise JobError(
                f"`replace_where` does not cover {counted(outside)} of the {rows:,} to load, which "
                "each run would add again. Give the source a `where` that leaves such rows out"
            )


def incremental_column(job: LoadJob, loaded: list[Column]) -> Column | None:
    """The target's column that gets the incremental column unchanged, if there is one."""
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
