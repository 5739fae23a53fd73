"""The loop that looks at each workspace in which an update has arrived, or a workflow is ready."""

import asyncio
import time
from collections.abc import Mapping

import structlog
from sqlalchemy import select, union

from headrace.service.loops import Wakeup, repeat
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Query
from headrace.store.launch.launcher import Launcher
from headrace.store.tables import upstream_arrivals, upstream_inputs
from headrace_supervisor.state.step import LoopName
from headrace_supervisor.upstream.turn import Turn

TICK = 1.0  # while one waits: nothing tells of a run that has begun to wait for it
IDLE = 60.0

WORKSPACES = Query(
    union(
        select(upstream_arrivals.c.workspace_id),
        select(upstream_inputs.c.workspace_id).where(upstream_inputs.c.is_ready),
    )
)

log = structlog.get_logger()


class UpstreamLoop:
    def __init__(
        self, database: Database, launcher: Launcher, wakeups: Mapping[LoopName, Wakeup]
    ) -> None:
        self._database = database
        self._launcher = launcher
        self._wakeups = wakeups
        self._may_be_waiting = True
        """Every supervisor hears of every arrival, so each knows this."""

    async def run(self) -> None:
        await repeat("upstream", self._run_once, self._wakeups["upstream"], OUTAGES)

    async def follow_run_ends(self) -> None:
        """A run's end costs no statement unless a workflow may be waiting for it."""
        while True:
            await self._wakeups["ended_runs"].wait(IDLE)
            if self._may_be_waiting:
                self._wakeups["upstream"].wake()

    async def _run_once(self) -> float:
        self._may_be_waiting, began = True, time.monotonic()
        async with self._database.connection() as db:
            workspaces = [row[0] for row in await WORKSPACES.all(db)]
        turns = [turn for each in workspaces if (turn := await self._take_turn(each))]
        has_failed = len(turns) < len(workspaces)
        self._may_be_waiting = has_failed or any(turn.has_waiters for turn in turns)
        if any(turn.has_more for turn in turns):
            return 0
        if self._may_be_waiting and not any(turn.has_started for turn in turns):
            # Or a long wait in a busy installation would keep this loop at work all the time.
            await asyncio.sleep(min(time.monotonic() - began, TICK))
        return TICK if self._may_be_waiting else IDLE

    async def _take_turn(self, workspace: int) -> Turn | None:
        try:
            async with self._database.transaction() as db:
                turn = Turn(db, self._launcher, workspace)
                await turn.take()
        except OUTAGES:
            raise
        except Exception:
            log.exception("cannot follow `upstream`; will try again", workspace=workspace)
            return None
        if turn.has_alerted:
            self._wakeups["alerts"].wake()
        return turn
