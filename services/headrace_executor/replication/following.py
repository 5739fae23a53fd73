"""Reads the log in batches, and applies one while the next is read.

A commit always falls between two of the source's transactions. If a table was copied or has
changed its shape, the first commit waits for the marker: only there do all tables agree again.
"""

import asyncio
import time
from collections import Counter, deque
from functools import partial

from headrace_executor.errors import JobError
from headrace_executor.replication.log.decoder import Batch, Decoder, Position
from headrace_executor.replication.log.start_over import StartOver
from headrace_executor.replication.replica import Replica, Replication
from headrace_executor.replication.source.log import Log
from headrace_executor.replication.source.table import SourceTable
from headrace_executor.replication.target.applier import Applier
from headrace_executor.waits import run_together

BATCH_BYTES = 4 * 1024 * 1024
"""Of the log. A batch ends at the next commit, or else at twice this size."""
SECONDS_A_BATCH = 0.1
SECONDS_A_LOOK = 1.0
SECONDS_TO_ADVANCE = 10.0
"""How often the position is stored while there are no changes, and a table is checked."""
CHECKED_AT_ONCE = 5


class Follower:
    def __init__(
        self,
        replication: Replication,
        replica: Replica,
        sources: dict[str, SourceTable],
        log: Log,
        decoder: Decoder,
        copied: Counter[str] | None,
    ) -> None:
        """`copied` has the rows of the target's transaction, if that has begun."""
        self._replica, self._state = replica, replica.state
        self._record = partial(replication.lineage.committed, sources, replica.tables)
        self._log, self._decoder, self._progress = log, decoder, replication.progress
        self._follows, self._say = (
            replication.context.work.continuous,
            replication.context.run_log.say,
        )
        masker = replication.context.masker
        self._appliers = {n: Applier(sources[n], t, masker) for n, t in replica.tables.items()}
        self._reshaped = [
            n for n, t in replica.tables.items() if t.state.shape != replica.shapes[n]
        ]
        self._batches: asyncio.Queue[Batch] = asyncio.Queue(1)
        self._is_applying = self._has_caught_up = self._has_committed = False
        self._has_begun = self._is_copying = copied is not None
        self._rows = copied or Counter()
        self._written: set[str] = set()
        self._looked_at = self._committed_at = time.monotonic()
        self._checks = deque((self._looked_at, applier) for applier in self._appliers.values())

    async def run(self) -> None:
        """Ends at the marker, unless it follows."""
        await run_together(self._read(), self._apply())

    async def _read(self) -> None:
        decoder, due, has_marker = self._decoder, 0.0, False
        while self._follows or not has_marker:
            is_due = has_marker and not self._is_applying and time.monotonic() >= due
            may_end = is_due or decoder.size >= BATCH_BYTES or decoder.has_marker != has_marker
            if decoder.reconnects:
                await self._batches.join()  # a session takes one statement at a time
                await self._log.reconnect(decoder.forget_rest())
            elif (may_end and decoder.is_between_transactions) or decoder.size >= 2 * BATCH_BYTES:
                await self._batches.join()
                self._batches.put_nowait(decoder.batch())
                self._is_applying, has_marker = True, decoder.has_marker
                due = time.monotonic() + SECONDS_A_BATCH
            elif not decoder.missing:
                decoder.decode(until_commit=may_end)
            elif pieces := await self._log.stream.read(decoder.missing, SECONDS_A_BATCH):
                decoder.add(pieces)

    async def _apply(self) -> None:
        while self._follows or not self._has_caught_up:
            batch = await self._batches.get()
            await self._write(batch)
            if batch.position and (batch.has_marker or not self._reshaped):
                await self._end(batch.position, has_marker=batch.has_marker)
            del batch
            self._is_applying = False
            self._batches.task_done()

    async def _write(self, batch: Batch) -> None:
        for name, changes in batch.changes.items():
            await self._begin()
            try:
                await self._appliers[name].apply(changes)
            except JobError:
                if self._has_committed:  # someone may have changed the table since it was looked at
                    raise StartOver from None
                raise
            self._written.add(name)
            self._rows[self._replica.tables[name].name] += len(changes)

    async def _end(self, position: Position, *, has_marker: bool) -> None:
        now, stored = time.monotonic(), self._state.head.position
        is_behind = position != stored and now - self._committed_at >= SECONDS_TO_ADVANCE
        commits = self._has_begun or is_behind or has_marker != self._has_caught_up
        is_idle = not commits and now - self._looked_at < SECONDS_A_LOOK
        if is_idle:
            return
        # A copy is as of the marker, whatever has happened since.
        has_changed = has_marker and not self._is_copying and await self._replica.has_changed()
        if commits:
            await self._commit(position, has_marker=has_marker)
        if has_marker and not self._has_caught_up:
            self._has_caught_up = True
            if self._follows:
                self._progress.tell()
                self._say("Caught up, and following the log")
        if self._follows and has_changed:
            raise StartOver
        if self._follows and now - self._looked_at >= SECONDS_A_LOOK:
            self._looked_at = now
            self._progress.tell_if_due()
            await self._check_some(now)

    async def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            await self._state.begin()

    async def _commit(self, position: Position, *, has_marker: bool) -> None:
        state, tables = self._state, self._replica.tables
        await self._begin()
        for name in self._reshaped:
            table = tables[name]
            table.state.shape, table.state.why_copy = self._replica.shapes[name], None
            table.state.settings = table.settings
            await state.save(table.state)
        for name in self._written.difference(self._reshaped):
            await state.save_rows(tables[name].state)
        state.head.position, state.head.why_lost = position, None
        await state.commit()
        self._log.stream.confirm(position.lsn)
        if (checks := self._replica.checks) and (has_marker or self._follows):
            is_first = self._is_copying or has_marker != self._has_caught_up
            await checks.check(
                None if is_first else [tables[n].state.target for n in self._written]
            )
        self._progress.committed(self._rows)
        self._record(self._rows, has_caught_up=has_marker)
        self._rows, self._written, self._reshaped = Counter(), set(), []
        self._has_begun = self._is_copying = False
        self._has_committed, self._committed_at = True, time.monotonic()

    async def _check_some(self, now: float) -> None:
        for _ in range(CHECKED_AT_ONCE):
            checked_at, applier = self._checks[0]
            if now - checked_at < SECONDS_TO_ADVANCE:
                return
            self._checks.popleft()
            self._checks.append((now, applier))
            await applier.check()
