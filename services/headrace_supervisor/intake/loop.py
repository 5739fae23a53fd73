"""The loop that takes pending commands and waiting runs from Postgres."""

import time
from functools import partial

from sqlalchemy import null, select, union_all

from headrace.service.loops import repeat
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Query
from headrace.store.tables import command_is_pending, commands
from headrace_supervisor.intake.admission import (
    BATCH,
    NEXT_IN_LINE,
    SHARE,
    admit,
    admit_within_limits,
)
from headrace_supervisor.intake.commands import apply_commands
from headrace_supervisor.intake.turn_swap import BLOCKING_PAIRS, swap_turns
from headrace_supervisor.state.advance import Advancer

TICK = 1.0  # in case a notification was lost with another supervisor

_commanded = (
    select(commands.c.run_id, null())
    .where(command_is_pending)
    .order_by(commands.c.run_id)
    .limit(BATCH)
)
WAITING = Query(union_all(NEXT_IN_LINE, _commanded))


class Intake:
    def __init__(self, advancer: Advancer) -> None:
        self._advancer = advancer
        self._next_look = 0.0

    async def run(self) -> None:
        await repeat("intake", self._run_once, self._advancer.wakeups["intake"], OUTAGES)

    async def _run_once(self) -> float:
        async with self._advancer.database.connection() as db:
            rows = await WAITING.all(db)
        commanded = {run for run, limited in rows if limited is None}
        await self._advancer.for_runs(commanded, partial(apply_commands, self._advancer))
        await self._advancer.for_runs([run for run, limited in rows if limited is False], admit)
        await self._advancer.for_runs(
            [run for run, limited in rows if limited], admit_within_limits
        )
        if time.monotonic() >= self._next_look:  # not in every pass, which would slow new runs
            self._next_look = time.monotonic() + TICK / 2
            await self._swap_turns()
        return 0 if len(rows) >= SHARE else TICK

    async def _swap_turns(self) -> None:
        async with self._advancer.database.connection() as db:
            pairs = await BLOCKING_PAIRS.all(db)
        for giver, taker in pairs:
            await self._advancer.for_runs([giver, taker], partial(swap_turns, giver, taker))
