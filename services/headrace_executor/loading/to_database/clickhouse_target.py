"""A ClickHouse table as a load's target. It has no transactions, so the rows go into a copy of the
table, and one statement then swaps the two, or moves the copy's parts into the table.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from headrace.definitions.fields import Language
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.problems import listed, quoted
from headrace.definitions.sections.check import Check
from headrace.runs.states import Committed
from headrace_executor.databases.clickhouse import conversions, staged_rows, tables, upserts
from headrace_executor.databases.clickhouse.conversions import (
    Declared,
    declaration,
    taking,
    wider_number,
)
from headrace_executor.databases.clickhouse.proof import first_value, parts_in, proof_of
from headrace_executor.databases.clickhouse.staging import LONGEST_SILENCE, Staging
from headrace_executor.databases.connect import connected, open_session
from headrace_executor.databases.data_checks.table import Subject
from headrace_executor.databases.generic.errors import DatabaseError, failing_as
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.errors import CommitRefused, JobError
from headrace_executor.loading.column_matching import key_names, offered_by
from headrace_executor.loading.from_database.witness_rows import LostRows
from headrace_executor.loading.load_checks import LoadChecks, has_checks
from headrace_executor.loading.load_lineage import note_target
from headrace_executor.loading.sql_fragments import rendered, sql_fragment
from headrace_executor.loading.table_names import parts_for
from headrace_executor.loading.to_database.drift import matches, new_columns
from headrace_executor.loading.to_database.replaced_rows import not_covered, would_erase
from headrace_executor.loading.transfer import counted
from headrace_executor.rows.column_names import meant_by
from headrace_executor.rows.columns import Column
from headrace_executor.rows.source import Pair, Plan
from headrace_executor.rows.target import Feed
from headrace_executor.runtime.commit_requests import PreparedCommit
from headrace_executor.runtime.context import Context
from headrace_executor.waits import uninterrupted

TURN_PAUSE = 0.25
CLEANING_PATIENCE = 20.0


@contextlib.asynccontextmanager
async def open_clickhouse(context: Context, job: LoadJob) -> AsyncIterator["ClickhouseTarget"]:
    name = rendered(context, "target.table", job.target.table_name, Language.TABLE)
    if job.mode == "replicate":
        raise JobError(f"cannot replicate into {name}: ClickHouse has no transactions")
    async with open_session(context, job.target.database) as session:
        address, parts = session.address, await parts_for(session, name)
        if address.driver:
            raise JobError(f'"{address.connection}" cannot be loaded through a jar. Remove it')
        context.submit_log.say(
            f'Loading {name} on "{address.connection}" ({address.place}), mode {job.mode}.'
        )
        await note_target(context, job, session)
        database = ".".join(parts[:-1]) or await first_value(session, "SELECT currentDatabase()")
        target = ClickhouseTarget(context, job, session, name, (database, parts[-1]))
        try:
            yield target
            await target.merge_replaced()
        finally:
            await uninterrupted(target.close())


class ClickhouseTarget:
    takes_nul = True

    def __init__(
        self, context: Context, job: LoadJob, session: Session, name: str, place: tuple[str, str]
    ) -> None:
        self.name, self._context, self._job, self._session = name, context, job, session
        self._place, self._sql = place, sql_name(session, list(place))
        self._say, self._quote = context.run_log.say, session.dialect.quote_name
        self._condition = sql_fragment(
            context, "target.replace_where", job.target.replace_where, session.dialect
        )
        self._staging = self._staging_on(session)
        self._heartbeat: asyncio.Task[None] | None = None
        self._table: tables.Table | None = None
        self._columns: list[Column] = []
        self._changes: list[str] = []
        """What `create` has altered in the stage, and must alter in the table too."""
        self._pairs: list[Pair] = []
        self._partitions: list[str] = []
        """Those of the new rows, and those that `replace_where` covers."""
        self._upsert: upserts.Upsert | None = None
        self._to_merge: list[str] = []
        """The partitions in which an upsert replaces rows."""
        self._kept_notes: dict[str, Any] = {}
        self._checks = LoadChecks(context, job, session) if has_checks(context, job) else None

    def explaining_errors(self) -> AbstractContextManager[None]:
        return failing_as(f"cannot load {self.name}")

    async def begin(self) -> None:
        if self._heartbeat:
            return
        session, create = self._session, self._job.target.create
        await tables.require_atomic(session, self._place[0], create=create)
        table = await tables.table_of(session, *self._place)
        if not (table or create):
            raise JobError(f"the table {self.name} was not found. To make it, add `create: true`")
        self._heartbeat = asyncio.create_task(self._keep_turn())
        if checks := self._checks:
            await checks.prepare(list(self._place))
        alone = self._job.replaces_rows or not table or bool(checks and checks.expected)
        lost = self._context.work.supersedes
        if not await self._staging.take_turn(alone=alone, lost=lost):
            self._say(f"Waiting for another load of {self.name}")
            while not await self._staging.take_turn(alone=alone, lost=lost):
                await asyncio.sleep(TURN_PAUSE)
        self._table = await tables.table_of(session, *self._place)
        if checks:
            await checks.start()
        if self._condition:
            key = self._table.partition_key if self._table else ""
            await tables.require_whole_partitions(session, self._sql, self._condition, key)

    async def lost_rows(self, source: Sequence[Column] = ()) -> LostRows | None:
        work, notes = self._context.work, self._context.work.watermark_notes
        if work.watermark is None or notes.get("by_hand"):
            return None
        if not self._table:
            return LostRows(f"the table {self.name} does not exist")
        with self.explaining_errors():
            columns = await tables.columns_of(self._session, self._sql)
            if source and (new := new_columns(offered_by(source, self._job.columns), columns)):
                return LostRows(f"the table {self.name} lacks the column {new[0].name}")
            names = {column.name for column in columns}
            lost = await upserts.lost_witness(self._session, self._sql, names, notes)
        if lost:
            why = f"the table {self.name} no longer has its {lost} rows"
            return LostRows(why, may_be_trimmed=lost == "oldest")
        self._kept_notes = {key: notes[key] for key in ("newest", "oldest") if key in notes}
        return None

    async def columns_for(self, offered: list[Column]) -> list[Column]:
        if self._columns:
            return self._columns
        run, stage = self._session.execute, self._staging.stage
        if self._table:
            await run(f"CREATE TABLE {stage} AS {self._sql}")
            if self._job.target.create:
                await self._follow(offered, await tables.columns_of(self._session, stage))
        else:
            keys, is_upsert = key_names(self._job.keys, offered), self._job.mode == "upsert"
            await staged_rows.create_stage(self._session, stage, offered, keys, is_upsert=is_upsert)
            self._say(f"Creating {self.name}")
        if not self._swaps:
            await staged_rows.make_traceable(self._session, stage)
        self._columns = await tables.columns_of(self._session, stage)
        return self._columns

    async def plan(self, pairs: list[Pair], *, binary: bool) -> Plan:
        await self._refuse_blanking({pair.target.name for pair in pairs})
        self._pairs = [replace(pair, target=taking(pair)) for pair in pairs]
        if self._job.mode == "upsert":
            keys = key_names(self._job.keys, [pair.target for pair in pairs])
            self._upsert = upserts.Upsert(self._session, self._sql, keys)
            if self._table:
                await self._upsert.require_fit(self._table)
        return Plan(self._pairs)

    async def make_room(self, plan: Plan) -> bool:
        await staged_rows.create_text(self._session, self._staging, len(plan.pairs))
        if not (self._table and self._job.deletes):
            return False
        old = await tables.count(self._session, f"{self._sql} WHERE ({self._condition or 1}\n)")
        self._say(f"Replacing {counted(old)}")
        return old > 0

    async def write(self, feed: Feed) -> None:
        await staged_rows.write_text(self._session, self._staging, feed)

    async def finish(self, rows: int, watermark: Any) -> Any:
        staging, targets = self._staging, [pair.target for pair in self._pairs]
        cells = [(f"c{n}", c.type, Declared.of(c.type.declared)) for n, c in enumerate(targets)]
        await staged_rows.refuse_misfits(
            self._session, staging, [conversions.misfits(*cell) for cell in cells]
        )
        await staged_rows.convert(
            self._session,
            staging,
            self._pairs,
            [conversions.value_of(*cell) for cell in cells],
            self._upsert,
            table=self._sql if self._table else None,
            condition=self._condition,
        )
        parts = f"{parts_in(self._session, self._place[0], staging.stage_name)} AND active"
        self._partitions = await self._texts(f"SELECT DISTINCT partition_id FROM {parts}")
        # A table that is swapped in may be merging already, which can fold rows together.
        staged = await tables.count(self._session, staging.text if self._swaps else staging.stage)
        if staged != rows:
            raise DatabaseError(f"it has staged {counted(staged)} of the {rows:,} that were sent")
        if self._condition and self._table:
            await self._check_replaced(self._condition, rows)
        elif self._upsert and self._table:
            self._to_merge = await self._upsert.partitions_to_merge(staging.stage)
        if self._upsert and isinstance(watermark, dict):
            return watermark | {
                "notes": await self._with_witnesses(self._upsert, watermark["notes"])
            }
        return watermark

    async def prepare_commit(self) -> PreparedCommit:
        session, failure = self._session, f"cannot commit the load of {self.name}"
        with self.explaining_errors():
            later = await self._check_stage(self._checks) if self._checks else {}
            await tables.table_of(session, *self._place)  # it may have gained a view
            stage = self._staging.stage_name
            proof = await proof_of(session, *self._place, stage, swaps=self._swaps)

        async def carry_out() -> None:
            try:
                for statement in self._commit(has_rows="part" in proof):
                    await session.execute(statement)
            except DatabaseError as error:
                kind = CommitRefused if error.refused else JobError
                raise kind(f"{failure}: {error}") from None
            if self._checks and later:
                self._context.commits.committed = Committed.YES
                await self.merge_replaced()
                await self._checks.run(later, committed=later)

        only_drops = self._partitions and not (self._swaps or "part" in proof)
        no_proof = "ClickHouse keeps no trace of a partition that was dropped"
        if later:  # a proof would make the attempt succeed without them
            no_proof = "some of its checks run after its commit"
        return PreparedCommit(
            self._job.target.database, no_proof if only_drops or later else proof, carry_out
        )

    async def _check_stage(self, checks: LoadChecks) -> dict[Subject, list[Check]]:
        """Gives the checks that must wait for the commit, since they find the table by its name."""
        now = {each: [c for c in each.checks if not c.sql] for each in checks.of_target}
        for subject in now:
            subject.stand_in = await self._as_it_will_be()
        await checks.screen(self._staging.stage, [pair.target.name for pair in self._pairs])
        await checks.run(now, committed=())
        for subject in now:
            subject.stand_in = None
        later = {s: [c for c in s.checks if c not in now.get(s, ())] for s in checks.expected}
        return {subject: left for subject, left in later.items() if left}

    async def _as_it_will_be(self) -> str:
        session, stage = self._session, self._staging.stage
        if self._swaps:
            return await staged_rows.after_commit(session, stage)
        keys = key_names(self._job.keys, self._columns) if self._upsert else None
        return await staged_rows.after_commit(session, stage, self._sql, self._condition, keys)

    async def merge_replaced(self) -> None:
        """After the commit, so that a query without FINAL also gets each key once."""
        partitions, self._to_merge = self._to_merge, []
        try:
            for partition in map(self._session.dialect.quote_text, partitions):
                await self._session.execute(
                    f"OPTIMIZE TABLE {self._sql} PARTITION ID {partition} FINAL "
                    "SETTINGS optimize_throw_if_noop = 1"
                )
        except DatabaseError as error:
            self._say(f"Read {self.name} with FINAL, since its old rows are not merged: {error}")

    async def close(self) -> None:
        if not self._heartbeat:
            return
        self._heartbeat.cancel()
        await asyncio.wait([self._heartbeat])
        try:
            async with asyncio.timeout(CLEANING_PATIENCE):
                try:
                    await self._staging.remove()
                except DatabaseError:  # a failure or a stop ends the session
                    async with connected(self._context, self._session.address) as session:
                        await self._staging_on(session).remove()
        except (JobError, TimeoutError) as error:
            self._say(f"The next load will remove the staging tables, which are left: {error}")

    @property
    def _swaps(self) -> bool:
        return not self._table or (self._job.mode == "overwrite" and not self._condition)

    def _commit(self, *, has_rows: bool) -> Iterator[str]:
        """Only the last statement changes any row."""
        table, stage = self._sql, self._staging.stage
        if self._swaps:
            swap = "EXCHANGE TABLES {} AND {}" if self._table else "RENAME TABLE {} TO {}"
            yield swap.format(stage, table)
            return
        yield from (f"ALTER TABLE {table} {change}" for change in self._changes)
        if len(self._partitions) > 1:
            yield f"ALTER TABLE {table} ATTACH PARTITION ALL FROM {stage}"
        elif self._partitions:
            partition = f"PARTITION ID {self._session.dialect.quote_text(self._partitions[0])}"
            verb = "REPLACE" if self._condition else "ATTACH"
            change = f"{verb} {partition} FROM {stage}" if has_rows else f"DROP {partition}"
            yield f"ALTER TABLE {table} {change}"

    async def _with_witnesses(self, upsert: upserts.Upsert, notes: dict[str, Any]) -> Any:
        incremental, stage = getattr(self._job, "incremental", None), self._staging.stage
        sources = [pair.source.name for pair in self._pairs]
        found = meant_by(incremental.column, sources) if incremental else []
        column = self._pairs[found[0]].target.name if found else None
        has_oldest = "oldest" in self._kept_notes or notes.get("may_be_trimmed")
        new = await upsert.witnesses(stage, column, with_oldest=None if has_oldest else stage)
        return notes | self._kept_notes | new

    async def _follow(self, offered: list[Column], columns: list[Column]) -> None:
        """Gives the stage the source's new columns and wider numbers."""
        added, found = new_columns(offered, columns), matches([c.name for c in offered], columns)
        if offered and len(added) == len(offered):
            has = listed((quoted(column.name) for column in columns), "and")
            raise DatabaseError(f"it has none of the source's columns, but {has}")
        for column in added:
            declared = declaration(replace(column.type, standard=False))
            await self._alter(f"ADD COLUMN IF NOT EXISTS {self._quote(column.name)} {declared}")
            self._say(f"Adding the column {quoted(column.name)} ({declared})")
        for source in offered:
            for column in found[source.name][:1]:
                if wider := wider_number(column, source):
                    what = f"the column {quoted(column.name)} from {column.type} to {wider}"
                    try:
                        await self._alter(f"MODIFY COLUMN {self._quote(column.name)} {wider}")
                        self._say(f"Widening {what}")
                    except DatabaseError as error:
                        if not error.refused:
                            raise
                        self._say(f"Not widening {what}, so its values are checked: {error}")

    async def _refuse_blanking(self, loaded: set[str]) -> None:
        """The old rows would lose their values in a column that the source no longer has."""
        job, session = self._job, self._session
        if job.columns or not (self._table and job.deletes and (job.target.create or job.keys)):
            return
        name = await tables.filled_column(session, self._sql, self._condition, besides=loaded)
        if name is not None:
            raise would_erase(quoted(name), self.name)

    async def _alter(self, change: str) -> None:
        await self._session.execute(f"ALTER TABLE {self._staging.stage} {change}")
        self._changes.append(change)

    async def _check_replaced(self, condition: str, rows: int) -> None:
        meeting = f"AS {self._quote(self._place[1])} WHERE ({condition}\n)"
        outside = rows - await tables.count(self._session, f"{self._staging.stage} {meeting}")
        if outside > 0:
            raise not_covered(outside, rows)
        old = await self._texts(f"SELECT DISTINCT _partition_id FROM {self._sql} {meeting}")
        self._partitions = sorted({*self._partitions, *old})
        if len(self._partitions) > 1:
            raise DatabaseError(
                f"`replace_where` covers the partitions {listed(self._partitions, 'and', 5)}, but "
                "ClickHouse replaces only one in a step. Load each as an item of `for_each`"
            )

    async def _keep_turn(self) -> None:
        """In a session of its own, since the load's may be busy with one statement for long."""
        while True:
            await asyncio.sleep(LONGEST_SILENCE / 4)
            with contextlib.suppress(JobError):
                async with connected(self._context, self._session.address) as session:
                    await self._staging_on(session).keep_turn()

    def _staging_on(self, session: Session) -> Staging:
        return Staging(session, *self._place, self._context.work.name)

    async def _texts(self, question: str) -> list[str]:
        return [str(text) for (text,) in await self._session.rows_of(question)]
