"""A replicated table in the target: whether it is as it was left, its columns, and its copy.

For a copy it is the target of a load, whose commit is that of the whole replica.
"""

import itertools
import json
from collections.abc import Mapping
from contextlib import AbstractContextManager

from pydantic import JsonValue

from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.problems import listed, quoted
from headrace_executor.databases.generic.change_writer import ChangeWriter, Stage
from headrace_executor.databases.generic.errors import failing_as
from headrace_executor.errors import JobError
from headrace_executor.loading import column_matching
from headrace_executor.loading.leading_zeros import guarding_codes
from headrace_executor.loading.to_database import drift
from headrace_executor.loading.to_database.table_writers import columns_of
from headrace_executor.loading.transfer import counted
from headrace_executor.replication.log.shapes import Shape, added_columns, why_copy
from headrace_executor.replication.source.table import SourceTable
from headrace_executor.replication.target.state import TableState
from headrace_executor.rows.columns import Column
from headrace_executor.rows.source import Pair, Plan
from headrace_executor.rows.target import Feed
from headrace_executor.runtime.context import Context

MOST_COUNTED = 10_000


class TargetTable:
    def __init__(
        self,
        context: Context,
        job: SyncJob,
        changes: ChangeWriter,
        state: TableState,
        numbers: "itertools.count[int]",
    ) -> None:
        """`numbers` are for the session's temporary tables."""
        self.changes, self.writer, self.state = changes, changes.writer, state
        self.name, self.takes_nul = ".".join(self.writer.parts), self.writer.takes_nul
        self.settings = json.dumps([self.writer.parts, [[c.from_, c.to] for c in job.columns]])
        self.columns: list[Column] = []
        """Empty while it is yet to be created."""
        self.pairs: list[Pair] = []
        self.keys: list[Pair] = []
        self._job, self._say, self._numbers = job, context.run_log.say, numbers
        self._stage: Stage | None = None
        """Of a copy that must keep the values of columns that the source lacks."""

    @property
    def stored(self) -> list[str]:
        """The columns that take a value."""
        return [column.name for column in self.columns if not column.generated]

    @property
    def key_names(self) -> list[str]:
        return [pair.target.name for pair in self.keys]

    def explaining_errors(self) -> AbstractContextManager[None]:
        return failing_as(f"cannot replicate into {self.name}")

    async def why_damaged(self) -> str | None:
        """What someone else has done to it, as far as a quick look shows."""
        with self.explaining_errors():
            self.columns = await columns_of(self.writer, self._job, self.name)
            if self.state.shape is None:
                return None
            if not self.columns:
                return f"{self.name} is gone from the target"
            types = {column.name: str(column.type) for column in self.columns}
            for name, declared in self.state.columns.items():
                if types.get(name) != declared:
                    return f"the column {quoted(name)} of {self.name} was dropped or altered"
            found = await self.changes.count(MOST_COUNTED)
        if found != min(self.state.rows, MOST_COUNTED):
            more = "at least " * (found == MOST_COUNTED)
            return f"{self.name} has {more}{counted(found)}, but was left with {self.state.rows:,}"
        return None

    def why_outdated(self, shape: Shape) -> str | None:
        """What has happened in the source, or to the job, that the log does not tell."""
        state = self.state
        if state.shape is None:
            return state.why_copy or "it is new"
        if state.settings != self.settings:
            return "the job has other `columns` or another target for it"
        added = [] if self._job.columns else [c.name for c in added_columns(state.shape, shape)]
        for name, found in drift.matches(added, self.columns).items():
            if any(column.name not in state.columns for column in found):
                return f"the column {quoted(name)} is new, but {self.name} has one already"
        return why_copy(state.shape, shape)

    async def create(self, source: SourceTable) -> None:
        chosen = column_matching.chosen(source.columns, self._job.columns)
        names = {each.source.name: each.offered.name for each in chosen}
        self._require_key(source.shape, names)
        self._say(f"Creating {self.name}")
        with self.explaining_errors():
            keys = [names[name] for name in source.shape.key]
            await self.changes.create([each.offered for each in chosen], keys)
            self.columns = await self.writer.columns()
        await self.match(source)

    async def follow(self, source: SourceTable) -> None:
        """Adds and widens columns, if the job allows that."""
        chosen = column_matching.chosen(source.columns, self._job.columns)
        offered = [each.offered for each in chosen]
        with self.explaining_errors():
            if self._job.target.create:
                self.columns = await drift.alter_now(self.writer, offered, self._say_of_it)
            else:
                self.columns = await drift.unchanged(self.writer, offered, self.columns, self.name)
            await self.match(source)
            loaded = [pair.target for pair in self.pairs]
            gone = (
                [] if self._job.columns else await drift.vanished(self.writer, loaded, self.columns)
            )
        if gone:
            names = listed(map(quoted, gone), "and")
            self._say_of_it(f"The source has no column {names}. Old rows keep theirs")

    async def match(self, source: SourceTable) -> None:
        """Comes before it is written."""
        mappings = self._job.columns
        chosen = column_matching.chosen(source.columns, mappings)
        pairs = column_matching.paired(chosen, self.columns, self.name, are_listed=bool(mappings))
        self.pairs = guarding_codes(self._job, pairs)
        by_source = {pair.source.name: pair for pair in self.pairs}
        self._require_key(source.shape, by_source)
        self.keys = [by_source[name] for name in source.shape.key]
        self.state.columns = {pair.target.name: str(pair.target.type) for pair in self.pairs}
        try:
            await self.changes.look(self.key_names)
        except JobError as error:
            raise JobError(f"cannot replicate into {self.name}: {error}") from None

    async def new_stage(self, columns: Mapping[str, str]) -> str:
        return await self.changes.create_stage(f"headrace_stage_{next(self._numbers)}", columns)

    async def begin(self) -> None:
        """The replica's transaction has begun."""

    async def columns_for(self, offered: list[Column]) -> list[Column]:
        return self.columns

    async def plan(self, pairs: list[Pair], *, binary: bool) -> Plan:
        return await self.writer.plan(pairs, binary=binary)

    async def make_room(self, plan: Plan) -> bool:
        if self.state.shape:  # it keeps its rows, and gets those of new partitions
            return False
        self.state.rows = 0
        changes, loaded = self.changes, [pair.target.name for pair in plan.pairs]
        has_others = len(loaded) < len(self.stored) and await changes.count(1)
        if has_others and not await changes.has_repeats(self.key_names):
            name = await self.new_stage({name: name for name in loaded})
            self._stage = Stage(name, {key: key for key in self.key_names})
        else:
            await changes.delete_all()
        return False

    async def write(self, feed: Feed) -> None:
        await self.writer.write(self._stage.name if self._stage else self.writer.table, feed)

    async def finish(self, rows: int, watermark: JsonValue) -> JsonValue:
        self.state.rows += rows
        if stage := self._stage:
            changes, loaded = self.changes, [pair.target.name for pair in self.pairs]
            kept = await self.new_stage({name: name for name in self.stored})
            staying = await changes.take_out(stage, loaded, self.stored, kept)
            await changes.delete(Stage(changes.table, stage.keys), stage.name)
            await changes.delete_all()
            if staying:
                await changes.insert(kept, self.stored)
            if staying < rows:
                await changes.insert(stage.name, loaded)
            for name in (kept, stage.name):
                await changes.clear_stage(name, rows)
        return watermark

    async def prepare_commit(self) -> None:
        return None

    def _say_of_it(self, text: str) -> None:
        self._say(f"{self.name}: {text}")

    def _require_key(self, shape: Shape, loaded: Mapping[str, object]) -> None:
        if missing := [name for name in shape.key if name not in loaded]:
            raise JobError(
                f"the column {quoted(missing[0])} is in the key of {shape.name}, so it must be "
                f"loaded into {self.name}. Add it to `columns`"
            )
