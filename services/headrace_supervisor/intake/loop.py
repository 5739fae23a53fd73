"""The loop that takes pending commands and waiting runs from Postgres."""

import time
from collections.abc import Collection
from functools import partial
from uuid import UUID

from sqlalchemy import func, null, select, union_all

from headrace.service.loops import IDLE, Wakeup, repeat
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Query
from headrace.store.tables import command_is_pending, commands
from headrace_supervisor.intake.admission import (
    admit,
    all_lines,
    lines_in,
    lines_with_news,
    workflows_with_waiting_runs,
)
from headrace_supervisor.intake.commands import apply_commands
from headrace_supervisor.intake.fair_order import BATCH, Line, RoundRobin
from headrace_supervisor.intake.turn_swap import BLOCKING_PAIRS, swap_turns
from headrace_supervisor.state.advance import Advancer
from headrace_supervisor.state.busy_rows import BusyRows, is_not_busy, lock_free_runs
from headrace_supervisor.state.step import Step

TICK = 1.0  # in case a notification was lost with another supervisor
SMALL_SWEEP = 100  # workflows and runs: that costs no more than a look at the news
REST_FOR_EACH = 0.0005  # after a larger one, up to a tick

_commanded = (
    select(commands.c.run_id, null(), null(), null(), null())
    .where(command_is_pending, is_not_busy(commands.c.run_id))
    .order_by(commands.c.run_id)
    .limit(BATCH)
)
_swept = select(null(), func.count(workflows_with_waiting_runs.c.id), null(), null(), null())
# A command's row has no workflow. A sweep has one row with no run, which counts its workflows.
SWEEP = Query(union_all(all_lines, _commanded, _swept))
NEWS = Query(union_all(lines_with_news, _commanded))


class Intake:
    """A sweep looks at every workflow with waiting runs.

    While there are many, sweeps are rare. A pass between two looks only at the workflows whose
    turn it is, and at those whose runs were made or have ended last.

    The runs of large workflows start in a second loop, so that no others wait for them.
    """

    def __init__(self, advancer: Advancer) -> None:
        self._advancer = advancer
        self._order = RoundRobin()
        self._busy_workflows: BusyRows[int] = BusyRows()
        self._busy_runs: BusyRows[UUID] = BusyRows()
        self._next_sweep = self._next_swap = 0.0
        self._large: dict[int, Line] = {}
        """By workflow, for the second loop."""
        self._has_large = Wakeup()

    async def run(self) -> None:
        await repeat("intake", self._run_once, self._advancer.wakeups["intake"], OUTAGES)

    async def start_large_runs(self) -> None:
        await repeat("large_runs", self._start_large_run, self._has_large, OUTAGES)

    async def _start_large_run(self) -> float:
        """One at a time, and workflows of one priority in turn."""
        if not self._large:
            return IDLE
        line = max(self._large.values(), key=lambda each: each.priority)
        await self._advancer.for_runs(line.runs[:1], partial(self._admit, [line], None))
        self._order.put_back(self._large.pop(line.workflow))
        self._advancer.wakeups["intake"].wake()
        return 0

    async def _run_once(self) -> float:
        busy = self._busy_workflows.begin_pass() | self._large.keys()
        sweeps = time.monotonic() >= self._next_sweep
        asked = self._order.workflows() if sweeps else self._order.next_workflows(busy)
        async with self._advancer.database.connection() as db:
            values = {"ids": list(asked), "busy": list(self._busy_runs.begin_pass())}
            rows = await (SWEEP if sweeps else NEWS).all(db, **values)
        if sweeps:
            size = len(rows) + next(row["workflow"] for row in rows if not row["id"])
            rest = min(size * REST_FOR_EACH, TICK) if size > SMALL_SWEEP else 0
            self._next_sweep = time.monotonic() + rest
        commanded = [row["id"] for row in rows if row["workflow"] is None]
        await self._advancer.for_runs(set(commanded), self._apply_commands)
        found = lines_in(row for row in rows if row["id"] and row["workflow"] is not None)
        self._order.update(asked, found)
        batch = self._order.take(found.keys() - busy)
        ids = [run for line in batch for run in line.runs]
        large: dict[int, Line] = {}
        await self._advancer.for_runs(ids, partial(self._admit, batch, large))
        if large:  # only now, since that step had them locked and the second loop would skip them
            self._large |= large
            self._has_large.wake()
        if time.monotonic() >= self._next_swap:  # not in every pass, which would slow new runs
            self._next_swap = time.monotonic() + TICK / 2
            await self._swap_turns()
        if len(commanded) == BATCH or self._order.workflows() - busy:
            return 0
        pause = TICK if sweeps else self._next_sweep - time.monotonic()
        return self._busy_runs.pause(self._busy_workflows.pause(pause))

    async def _apply_commands(self, step: Step, ids: Collection[UUID]) -> None:
        await lock_free_runs(step, ids, self._busy_runs)
        await apply_commands(self._advancer, step)

    async def _admit(
        self, batch: list[Line], left: dict[int, Line] | None, step: Step, ids: Collection[UUID]
    ) -> None:
        """Large workflows' lines are added to `left`. Without it, their runs start too."""
        chosen = set(ids)
        cut = (line._replace(runs=[run for run in line.runs if run in chosen]) for line in batch)
        lines = {line.workflow: line for line in cut if line.runs}
        busy, large = await admit(step, lines.values(), at_length=left is None)
        self._busy_workflows.note(lines, lines.keys() - busy)
        for workflow in busy:
            self._order.put_back(lines[workflow])
        if left is not None:
            left.update((workflow, lines[workflow]) for workflow in large)

    async def _swap_turns(self) -> None:
        async with self._advancer.database.connection() as db:
            pairs = await BLOCKING_PAIRS.all(db)
        for giver, taker in pairs:
            await self._advancer.for_runs([giver, taker], partial(swap_turns, giver, taker))
