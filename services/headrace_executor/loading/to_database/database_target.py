"""A table of a database as a load's target. Every step is in one transaction."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from headrace.definitions.fields import Language
from headrace.definitions.jobs.load import ColumnMapping, LoadJob
from headrace.definitions.problems import listed, quoted
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.data_checks.session import all_checks
from headrace_executor.databases.generic.alterations import Change
from headrace_executor.databases.generic.errors import DatabaseError, failing_as
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.databases.transaction import Transaction
from headrace_executor.errors import JobError
from headrace_executor.loading import column_matching
from headrace_executor.loading.column_matching import offered_by
from headrace_executor.loading.from_database.witness_rows import (
    LostRows,
    WitnessRows,
    incremental_column,
    retyped,
)
from headrace_executor.loading.load import before_commit
from headrace_executor.loading.load_checks import LoadChecks, has_checks
from headrace_executor.loading.load_lineage import note_target
from headrace_executor.loading.sql_fragments import Verbatim, rendered, sql_fragment
from headrace_executor.loading.to_database import drift
from headrace_executor.loading.to_database.replaced_rows import not_covered, would_erase
from headrace_executor.loading.to_database.table_writers import columns_of, writer_for
from headrace_executor.loading.transfer import counted
from headrace_executor.rows.columns import Column
from headrace_executor.rows.increments.column import Notes
from headrace_executor.rows.source import Pair, Part, Plan
from headrace_executor.rows.target import Feed
from headrace_executor.runtime.commit_requests import PreparedCommit
from headrace_executor.runtime.context import Context

START_ANEW = "Empty the table, and the next run fills it again"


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
        target = DatabaseTarget(context, job, await writer_for(session, table), table, condition)
        await note_target(context, job, session)
        try:
            yield target
        except JobError:
            await target.undo_alterations()
            raise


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
        """Where the rows go first, if not straight into the table."""
        self._as_found: list[Column] = []
        """The table's columns before this load changed them."""
        self._pending: Change | None = None
        """What is altered once the rows are staged."""
        self._replaces_by_key = self._has_asked = self._is_merged = False
        self.merges_parts = job.mode == "upsert"
        self._checks = LoadChecks(context, job, self.session) if has_checks(context, job) else None

    @property
    def writer(self) -> Writer:
        return self._writer

    def explaining_errors(self) -> AbstractContextManager[None]:
        return failing_as(f"cannot load {self.name}")

    async def begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun, writer = True, self._writer
        self._columns = await columns_of(writer, self._job, self.name)
        if self._checks:
            await self._checks.prepare(writer.parts)
        await self._transaction.prepare(writer.parts)
        await writer.begin()
        if self._checks:
            await self._checks.start()
        if not self._columns:
            await writer.take_turn()
            self._columns = await writer.columns()
        if self._columns and self._job.replaces_rows:
            await writer.take_turn()
        self._as_found = self._columns

    async def lost_rows(self, source: Sequence[Column] = ()) -> LostRows | None:
        """Why the table no longer has the rows that the job's watermark stands for."""
        work = self._context.work
        if work.watermark is None or work.watermark_notes.get("by_hand"):
            return None
        if not self._columns:
            return LostRows(f"the table {self.name} does not exist")
        if source and (
            new := drift.new_columns(offered_by(source, self._job.columns), self._columns)
        ):
            return LostRows(f"the table {self.name} lacks the column {new[0].name}")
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
        elif not self._job.target.create:
            self._columns = await drift.unchanged(self._writer, offered, self._columns, self.name)
        elif drift.has_drifted(self._writer, offered, self._columns):
            await self._follow(offered)
        return self._columns

    async def alter_now(self, source: Sequence[Column], mappings: list[ColumnMapping]) -> None:
        """For a caller that writes in the transaction before the load: an ALTER may commit."""
        if self._columns and self._job.target.create:
            offered = offered_by(source, mappings)
            self._columns = await drift.alter_now(self._writer, offered, self._say)

    async def undo_alterations(self) -> None:
        try:
            if not self._has_asked:
                await self._writer.alterations.undo()
        except DatabaseError as error:
            self._say(f"But {self.name} keeps its new and wider columns: {error}")

    async def plan(self, pairs: list[Pair], *, binary: bool) -> Plan:
        return await self._writer.plan(pairs, binary=binary)

    async def make_room(self, plan: Plan) -> bool:
        self._loaded = [pair.target for pair in plan.pairs]
        self._keys = column_matching.key_names(self._job.keys, self._loaded)
        has_rows = False
        if not self._created:
            self._replaces_by_key = await self._must_keep_rows()
            if self._job.mode == "upsert":
                await self._check_old_keys()
        if self._job.deletes and not self._created:
            is_later = self._pending or self._replaces_by_key
            has_rows = await (self._writer.has_row(self._replaced) if is_later else self._clear())
        needs_stage = self._job.mode == "upsert" or self._pending or self._replaces_by_key
        if needs_stage or await self._stages_for_checks():
            self._stage = await self._writer.stage(self._loaded, self._keys)
        return has_rows

    async def write(self, feed: Feed) -> None:
        # `create` may have given the writer a temporary table in place of the real one.
        await self._writer.write(self._stage or self._writer.table, feed)

    async def merge_part(self, part: Part) -> None:
        if part.is_only_checked:
            await self._writer.check_keys(self._keys)
        else:
            if self._pending:
                await self._alter_last(self._pending)
            self._pending, self._is_merged = None, True
            lacks = {self._loaded[cell].name for cell in part.lacks} - {*self._keys}
            await self._writer.merge([c for c in self._loaded if c.name not in lacks], self._keys)
        await self._writer.empty_stage()

    async def finish(self, rows: int, watermark: Any) -> Any:
        if self._checks and self._stage and not self._is_merged:
            await self._checks.screen(self._stage, [column.name for column in self._loaded])
        if self._pending:
            await self._alter_last(self._pending)
        if self._replaces_by_key:
            await self._replace_by_key()
        elif self._job.mode == "upsert":
            self._say(f"Merging {counted(rows)} by {listed(self._keys, 'and')}")
            if isinstance(watermark, dict):
                watermark = watermark | {"notes": await self._merge_with_witnesses(rows, watermark)}
            elif not self._is_merged:
                await self._writer.merge(self._loaded, self._keys)
        else:
            if self._stage:
                await self._writer.insert_staged([column.name for column in self._loaded])
            if self._condition and not self._created:
                await self._check_replaced(self._condition, rows)
        await self._writer.cascades.before_commit()
        await self._writer.advance_sequences([column.name for column in self._loaded])
        return watermark

    async def prepare_commit(self) -> PreparedCommit:
        if self._checks:
            with self.explaining_errors():
                await self._check(self._checks)
        self._has_asked = True
        failure = f"cannot commit the load of {self.name}"
        return await self._transaction.prepare_commit(failure, self._writer.creation)

    @property
    def _is_one_of_many(self) -> bool:
        """Whether its job has `tables`, so that the keys are the source's, which may change."""
        return isinstance(self._job.target.table, Verbatim)

    @property
    def _follows_source(self) -> bool:
        return self._job.target.create or self._is_one_of_many

    @property
    def _new_keys(self) -> list[str]:
        """Those that this load adds to the table, so that its old rows have none."""
        old = {column.name for column in self._as_found}
        return [key for key in self._keys if key not in old]

    @property
    def _replaced(self) -> str:
        """The condition for the rows that a load which deletes replaces."""
        return f"({self._condition or '1 = 1'}\n)"

    async def _stages_for_checks(self) -> bool:
        """Where old rows stay, so that a check can read the new ones alone."""
        checks, names = self._checks, [column.name for column in self._loaded]
        keeps_rows = not self._created and (self._condition or not self._job.deletes)
        if not (checks and keeps_rows and checks.screenable(names)):
            return False
        return await checks.support.may_stage(self._writer.table, names)

    async def _check(self, checks: LoadChecks) -> None:
        due = {*checks.expected, *await checks.written()}
        for subject in checks.of_target if self._writer.creation else ():
            subject.stand_in = self._writer.table
        by_name = any(check.sql for subject in due for check in subject.checks)
        async with self._writer.for_checks(by_name=by_name):
            await checks.run(all_checks(each for each in checks.subjects if each in due), ())

    async def _follow(self, offered: list[Column]) -> None:
        writer = self._writer
        await writer.take_turn()
        columns = await writer.columns()
        change, advice = await drift.find_drift(writer, offered, columns, self._say)
        if change.columns and writer.alterations.come_last:
            self._pending = change
            columns = [*{c.name: c for c in (*columns, *await writer.preview(change))}.values()]
        elif change.columns:
            await writer.alter(change)
            columns = await writer.columns()
        self._columns = drift.with_advice(columns, advice)

    async def _alter_last(self, change: Change) -> None:
        if self._job.mode == "upsert" or self._replaces_by_key:
            await self._writer.check_keys(self._keys)
        await self._writer.alter(change)
        if self._job.deletes and not self._replaces_by_key:
            await self._clear()

    async def _clear(self) -> bool:
        deleted = await self._writer.clear(self._condition)
        self._say(f"Replacing {'the rows' if deleted is None else counted(deleted)}")
        return deleted != 0

    async def _must_keep_rows(self) -> bool:
        """Whether the load must update the rows that it replaces, and not delete them."""
        job, writer = self._job, self._writer
        has_keys = bool(self._keys) and not self._new_keys
        can_keep = job.mode == "overwrite" and has_keys and not self._condition
        gone = [] if job.columns else await drift.vanished(writer, self._loaded, self._columns)
        if gone:
            names = listed(map(quoted, gone), "and")
            self._say(f"The source has no column {names}, which {self.name} has. New rows get NULL")
        if gone and job.deletes and self._follows_source:
            filled = (f"{self.session.dialect.quote_name(name)} IS NOT NULL" for name in gone)
            if await writer.has_row(f"{self._replaced} AND ({' OR '.join(filled)})"):
                if can_keep:
                    return True
                raise would_erase(names, self.name)
        return can_keep and await writer.cascades.is_referred_to()

    async def _check_old_keys(self) -> None:
        """Rows that were loaded before the source had this key would stay beside the new ones."""
        if self._new_keys and await self._writer.has_row("1 = 1"):
            raise JobError(
                f"the rows of {self.name} lack the key {quoted(self._new_keys[0])}, so merging "
                f"would add each of them again. {START_ANEW}"
            )
        reads_all = self._context.work.watermark is None  # else this would cost more than the load
        if self._is_one_of_many and reads_all and not self._new_keys:
            await self._check_unique()

    async def _check_unique(self) -> None:
        if await self._writer.repeats(self._keys):
            names = listed(map(quoted, self._keys), "and")
            raise JobError(f"{self.name} has several rows with the same {names}. {START_ANEW}")

    async def _replace_by_key(self) -> None:
        writer = self._writer
        self._say(f"Replacing the rows by {listed(self._keys, 'and')}")
        if await writer.has_row(others := writer.not_staged(self._keys)):
            await writer.clear(others)
        await writer.merge(self._loaded, self._keys)
        await self._check_unique()

    def _witnesses(self) -> WitnessRows:
        return WitnessRows(self._writer, self._columns, self._context.masker)

    async def _merge_with_witnesses(self, rows: int, watermark: dict[str, Any]) -> Notes:
        """The new witness rows vouch for earlier rows too, so the old ones must still be there."""
        witnesses = self._witnesses()
        notes = retyped(watermark["notes"], self._as_found, self._columns)
        if (
            self._context.work.watermark_notes.get("by_hand")
            and self._as_found
            and "columns" in notes
        ):
            # The old rows lack an added column's values, so the next run must find it new.
            found = drift.matches(notes["columns"], self._as_found)
            notes["columns"] = [name for name in notes["columns"] if found[name]]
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
            raise not_covered(outside, rows)
