"""Applies a table's collapsed changes by sets, and checks that each finds its row."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from typing import NamedTuple

from headrace_executor.databases.generic.change_writer import Stage
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.errors import JobError
from headrace_executor.loading.load import explained
from headrace_executor.loading.value_checks import ValueChecker
from headrace_executor.output.masking import Masker
from headrace_executor.replication.log.changes import UNCHANGED, Changes
from headrace_executor.replication.log.start_over import StartOver
from headrace_executor.replication.source.table import SourceTable
from headrace_executor.replication.target.table import MOST_COUNTED, TargetTable
from headrace_executor.rows.lines import BATCH_BYTES, CELL_END
from headrace_executor.rows.source import MisfitError, Pair, Plan
from headrace_executor.rows.target import Feed

OLD_KEY = "headrace_old_key_{}"
REPEATED_KEY = re.compile("duplicate (?:key|entry)|unique constraint", re.IGNORECASE)


class Inlet(NamedTuple):
    """Takes some of the columns, into the table or into a stage."""

    table: str
    writer: Writer
    plan: Plan
    checker: ValueChecker


class Staged(NamedTuple):
    stage: Stage
    columns: list[str]
    """Those of the table that it has."""
    rows: int


class Applier:
    def __init__(self, source: SourceTable, target: TargetTable, masker: Masker) -> None:
        self._source, self._target, self._changes = source, target, target.changes
        self._masker = masker
        self._inlets: dict[object, Inlet] = {}
        self._kept: str | None = None
        """The stage of the rows that are taken out with their other columns."""
        self._uncounted = 0

    async def apply(self, changes: Changes) -> None:
        source, target = self._source, self._target
        if not source.columns:
            await source.describe()
        if not target.pairs:
            await target.match(source)
        # Enough new rows would hide that someone has emptied it.
        self._uncounted += len(changes.inserted)
        if self._uncounted > MOST_COUNTED // 2:
            await self.check()
        with target.explaining_errors():
            try:
                await self._apply(changes)
            except DatabaseError as error:
                self._suspect(str(error))
                raise
        target.state.rows += len(changes.inserted) - len(changes.deleted)

    async def check(self) -> None:
        self._uncounted = 0
        if why := await self._target.why_damaged():
            raise StartOver({self._source.shape.name: why})

    async def _apply(self, changes: Changes) -> None:
        target, shape = self._target, self._source.shape
        if changes.is_emptied:
            await self._changes.delete_all()
            target.state.rows = 0
        leaving = []
        for rows, have_moved in ((changes.updated, False), (changes.moved, True)):
            for unchanged, group in by_unchanged(rows):
                staged = await self._stage_updates(group, unchanged, have_moved=have_moved)
                if have_moved or not self._changes.updates_in_place:
                    leaving.append(staged)
                else:
                    await self._update(staged)
        if changes.deleted:
            inlet = await self._inlet("deleted", target.keys)
            await self._write(inlet, changes.deleted, shape.key)
            stage = Stage(inlet.table, {key: key for key in target.key_names})
            self._expect(len(changes.deleted), await self._changes.delete(stage))
            await self._changes.clear_stage(inlet.table, len(changes.deleted))
        await self._rewrite(leaving)
        if changes.inserted:
            await self._write(await self._inlet(None, target.pairs), changes.inserted, shape.logged)

    async def _stage_updates(
        self, rows: list[bytes], unchanged: tuple[int, ...], *, have_moved: bool
    ) -> Staged:
        target, names = self._target, self._source.shape.logged
        left_out = {names[at] for at in unchanged}
        pairs = [pair for pair in target.pairs if pair.source.name not in left_out]
        keys = {
            key: OLD_KEY.format(at) if have_moved else key
            for at, key in enumerate(target.key_names)
        }
        old = [renamed(pair, keys[pair.target.name]) for pair in target.keys if have_moved]
        inlet = await self._inlet((unchanged, have_moved), pairs + old)
        await self._write(inlet, rows, names + [pair.source.name for pair in old])
        return Staged(Stage(inlet.table, keys), [pair.target.name for pair in pairs], len(rows))

    async def _update(self, staged: Staged) -> None:
        if names := [name for name in staged.columns if name not in staged.stage.keys]:
            self._expect(staged.rows, await self._changes.update(staged.stage, names))
        await self._changes.clear_stage(staged.stage.name, staged.rows)

    async def _rewrite(self, leaving: list[Staged]) -> None:
        """All are taken out before any is put back, since they may swap their keys."""
        changes, stored = self._changes, self._target.stored
        whole = [staged for staged in leaving if len(staged.columns) == len(stored)]
        partial = [staged for staged in leaving if len(staged.columns) < len(stored)]
        if partial and not self._kept:
            self._kept = await self._target.new_stage({name: name for name in stored})
        kept = self._kept or ""
        for staged in partial:
            found = await changes.take_out(staged.stage, staged.columns, stored, kept)
            self._expect(staged.rows, found)
        for staged in leaving:
            self._expect(staged.rows, await changes.delete(staged.stage))
        for staged in whole:
            await changes.insert(staged.stage.name, stored)
        if partial:
            await changes.insert(kept, stored)
            await changes.clear_stage(kept, sum(staged.rows for staged in partial))
        for staged in leaving:
            await changes.clear_stage(staged.stage.name, staged.rows)

    async def _inlet(self, purpose: object, pairs: list[Pair]) -> Inlet:
        """Each `purpose` has a stage of its own. None is for the table itself."""
        if purpose not in self._inlets:
            target = self._target
            writer = type(target.writer)(target.writer.session, target.writer.parts)
            plan, table = await writer.plan(pairs, binary=False), writer.table
            if purpose is not None:
                old = {OLD_KEY.format(at): key for at, key in enumerate(target.key_names)}
                names = [pair.target.name for pair in pairs]
                table = await target.new_stage({name: old.get(name, name) for name in names})
            checker = ValueChecker(plan.pairs, takes_nul=writer.takes_nul)
            self._inlets[purpose] = Inlet(table, writer, plan, checker)
        return self._inlets[purpose]

    async def _write(self, inlet: Inlet, rows: list[bytes], names: list[str]) -> None:
        lines = await self._source.lines(rows, names, [pair.source for pair in inlet.plan.pairs])

        async def batches() -> AsyncIterator[bytes]:
            start = 0
            while start < len(lines):
                end = lines.find(b"\n", start + BATCH_BYTES) + 1 or len(lines)
                yield inlet.checker.batch(lines[start:end])
                start = end

        try:
            await inlet.writer.write(inlet.table, Feed(inlet.plan, batches(), lambda _: None))
        except MisfitError as misfit:
            self._suspect(misfit.why)
            ends = self._source, self._target
            raise JobError(explained(misfit, *ends, inlet.plan, self._masker, False)) from None

    def _expect(self, rows: int, found: int) -> None:
        if found != rows:
            why = f"{self._target.name} has {found:,} of {rows:,} rows that the source has changed"
            raise StartOver({self._source.shape.name: why})

    def _suspect(self, error: str) -> None:
        """If the source's own rows break that index, the copy fails too, and says so."""
        if REPEATED_KEY.search(error):
            why = f"{self._target.name} has a row already whose key a change gives to another"
            raise StartOver({self._source.shape.name: why})


def by_unchanged(rows: list[bytes]) -> Iterator[tuple[tuple[int, ...], list[bytes]]]:
    """The rows, grouped by the cells that the log has left out."""
    if UNCHANGED not in b"".join(rows):
        yield from [((), rows)] if rows else []
        return
    groups = defaultdict(list)
    for row in rows:
        cells = row.split(CELL_END)
        groups[tuple(at for at, cell in enumerate(cells) if cell == UNCHANGED)].append(row)
    yield from groups.items()


def renamed(pair: Pair, name: str) -> Pair:
    return Pair(pair.index, replace(pair.source, name=name), replace(pair.target, name=name))
