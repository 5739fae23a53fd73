"""Both ends of a replication as they are now: which tables there are, and which need a copy."""

import contextlib
import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from headrace.definitions.jobs.sync import SyncJob
from headrace_executor.databases.generic.change_writer import ChangeWriter
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.databases.registry import engine_of
from headrace_executor.errors import JobError
from headrace_executor.loading.load_checks import has_checks
from headrace_executor.replication.lineage import ReplicaLineage
from headrace_executor.replication.log.shapes import Shape, new_partitions, why_copy
from headrace_executor.replication.log.start_over import StartOver
from headrace_executor.replication.progress import Progress
from headrace_executor.replication.replica_checks import ReplicaChecks
from headrace_executor.replication.source import catalog, setup
from headrace_executor.replication.source.selection import Selection
from headrace_executor.replication.source.slot import Slot
from headrace_executor.replication.target.claims import Claims, claim_of
from headrace_executor.replication.target.state import TABLE, State, TableState
from headrace_executor.replication.target.table import TargetTable
from headrace_executor.runtime.context import Context

FIRST = "the target has no position in the source's log"


@dataclass(slots=True)
class Replication:
    """What lasts for the whole attempt."""

    context: Context
    job: SyncJob
    source: PostgresSession
    slot: Slot
    selection: Selection
    progress: Progress
    lineage: ReplicaLineage
    owns_target: bool = False


class Replica:
    state: State
    _claims: Claims

    def __init__(self, replication: Replication, target: Session) -> None:
        self.shapes: dict[str, Shape] = {}
        self.tables: dict[str, TargetTable] = {}
        """Like the others, by their names in the source."""
        self.copies: dict[str, str] = {}
        """Those that need one, each with the reason."""
        self._replication, self._target = replication, target
        self._source, self._slot = replication.source, replication.slot
        self._say = replication.context.run_log.say
        self._texts: dict[int, str] = {}
        self.is_prepared = self._has_new_slot = False
        self.checks: ReplicaChecks | None = None

    @property
    def new_partitions(self) -> dict[str, list[int]]:
        """Of the tables that need no copy."""
        return {
            name: oids
            for name, table in self.tables.items()
            if table.state.shape and (oids := new_partitions(table.state.shape, self.shapes[name]))
        }

    async def prepare(self, asked: StartOver) -> None:
        """Afterwards the slot has all changes of the tables that need no copy."""
        await self._replication.selection.look()
        self._take(await self._shape_texts(self._source))
        exists = bool((await self._slot.state()).publication)
        publishing = await self._slot.publishing([*self.shapes.values()], exists=exists)
        await self._refuse_unready(publishing)
        self.is_prepared = True
        await self._open_target()
        await self._slot.free()
        lost = asked.lost or await self._why_lost()
        await self._note_copies(lost, asked.copies)
        if lost:
            await self._slot.drop()
        if publishing:
            await self._source.execute("; ".join(publishing))
        if lost:
            await self._slot.create()
            self._has_new_slot = True
            self.state.head.publication = (await self._slot.state()).publication

    async def settle_on(self, snapshot: PostgresSession) -> None:
        """Takes the shapes that a copy's snapshot shows."""
        before = self.shapes
        self._take(await self._shape_texts(snapshot))
        is_same = attachments(before) == attachments(self.shapes)  # so all of them are locked
        if not (is_same and all(shape.membership for shape in self.shapes.values())):
            raise StartOver
        # One of the tables may have become a partition of another.
        parts = [oid for shape in self.shapes.values() for oid in shape.parts]
        if self._unfit() or self._outdated() or len(set(parts)) < len(parts):
            raise StartOver

    async def has_changed(self) -> bool:
        """Whether the source's catalog has. Raises StartOver if the log does not tell of that."""
        if await self._replication.selection.look():
            raise StartOver
        if (texts := await self._shape_texts(self._source)) == self._texts:
            return False
        now = {shape.name: shape for shape in catalog.shapes_in(texts)}
        for name, old in self.shapes.items():
            if name not in now or why_copy(old, now[name]) or new_partitions(old, now[name]):
                raise StartOver
        return True

    async def drop_unused_slot(self) -> None:
        """After a first copy has failed, it would only make the source keep its log."""
        if self._has_new_slot and self.state.head.position is None:
            with contextlib.suppress(DatabaseError):
                await self._slot.released()
                await self._slot.drop()

    def _unfit(self) -> dict[str, str]:
        return catalog.unfit_among(self._source, self.shapes.values())

    def _take(self, texts: dict[int, str]) -> None:
        self._texts, self.shapes = texts, {shape.name: shape for shape in catalog.shapes_in(texts)}

    async def _shape_texts(self, session: PostgresSession) -> dict[int, str]:
        oids = [*self._replication.selection.tables]
        return await catalog.shape_texts(session, oids, self._slot.name)

    async def _refuse_unready(self, publishing: list[str]) -> None:
        """A published table that has lost its key makes the source's own updates fail."""
        unfit = self._unfit()
        for statement in await self._slot.withdrawing(unfit.__contains__) if unfit else ():
            with contextlib.suppress(DatabaseError):  # an administrator may own the publication
                await self._source.execute(statement)
                self._say(f"Ran on the source: {statement}")
        shapes = [*self.shapes.values()]
        lacks = await setup.lacks(
            self._source, self._slot.name, shapes, [] if unfit else publishing
        )
        if unfit or lacks:
            what = f"{next(iter(unfit))} cannot be" if unfit else "the source is not set up to be"
            may_leave_out = unfit and self._replication.job.source.kind == "tables"
            other = ", or leave such tables out with ! in `tables`" if may_leave_out else ""
            where = f'"{self._source.address.connection}"'
            commands = "\n".join([*unfit.values(), *lacks])
            self._say(commands)  # an error is cut short
            raise JobError(f"{what} replicated. Mend this on {where}{other}:\n{commands}")

    async def _open_target(self) -> None:
        replication, target = self._replication, self._target
        context, job, engine = replication.context, replication.job, engine_of(target.dialect)
        writer = await engine.imported(engine.writer)
        change_writer: type[ChangeWriter] = await engine.imported(engine.change_writer)
        await change_writer.set_up(target)
        names = await replication.selection.targets(target)
        found = replication.selection.tables
        ends = {name: (found[shape.oid], names[shape.oid]) for name, shape in self.shapes.items()}
        await replication.lineage.look_up(self._source, target, ends)
        place = await replication.selection.home(target)
        self.state = State(change_writer(writer(target, [*place, TABLE])), self._slot.name)
        await self.state.open(
            context.work.name,
            takes_over=not replication.owns_target,
            makes_schema=job.target.create,
        )
        claim = claim_of(context.work.scope, job.name, self._slot.name, place)
        self._claims = Claims(target, lambda parts: change_writer(writer(target, parts)), claim)
        replication.owns_target, numbers = True, itertools.count(1)
        for name, shape in self.shapes.items():
            state = self.state.tables.get(name) or TableState(name=name)
            state.target = names[shape.oid]
            changes = change_writer(writer(target, state.target))
            self.tables[name] = TargetTable(context, job, changes, state, numbers)
        if has_checks(context, job):
            self.checks = checks = ReplicaChecks(context, job, target)
            await checks.prepare(*(table.state.target for table in self.tables.values()))
            await checks.count_before(s for s in checks.expected if s.rows_before is None)

    async def _why_lost(self) -> str | None:
        head, slot = self.state.head, self._replication.context.work.replication_slot
        if head.position is None:
            return head.why_lost or FIRST
        why = await self._slot.why_lost(head.position, head.publication)
        return why and f"{why}: {slot.dropped}" if slot and slot.dropped else why

    async def _note_copies(self, lost: str | None, asked: Mapping[str, str]) -> None:
        """That is committed before anything is mended, since the cause may then no longer show."""
        state = self.state
        for name, table in self.tables.items():
            if lost:
                table.state.shape = None
            if why := await table.why_damaged() or lost:
                self.copies[name] = why
            elif name in asked:
                # A change is applied before the catalog is read, so DDL may be why it did not fit.
                cause = table.state.shape and table.why_outdated(self.shapes[name])
                self.copies[name] = cause or asked[name]
        self.copies |= self._outdated()
        gone = sorted(state.tables.keys() - self.tables.keys())
        if lost:
            self._say(f"Making a new copy of every table, since {lost}")
            state.head.position, state.head.why_lost = None, lost
        await self._claims.read(
            self.tables.values(), makes_schema=self._replication.job.target.create
        )
        unheld = [name for name, table in self.tables.items() if not self._claims.is_held(table)]
        if self.copies or gone or unheld:
            await state.begin()
            for name in unheld:
                if await self._claims.take(self.tables[name], has_new_slot=bool(lost)):
                    self.copies[name] = "another job has replicated into it"
            for name in gone:
                await self._claims.release(state.tables[name].target)
                await state.forget(name)
                self._say(f"{name} is no longer among the source's tables. Its copy stays as it is")
            for name, why in self.copies.items():
                self.tables[name].state.shape, self.tables[name].state.why_copy = None, why
                await state.save(self.tables[name].state)
            await state.commit()

    def _outdated(self) -> dict[str, str]:
        """Of those that are not known to need a copy."""
        return {
            name: why
            for name, table in self.tables.items()
            if name not in self.copies and (why := table.why_outdated(self.shapes[name]))
        }


def attachments(shapes: Mapping[str, Shape]) -> set[tuple[str, int, str]]:
    return {(n, oid, part.attachment) for n, s in shapes.items() for oid, part in s.parts.items()}
