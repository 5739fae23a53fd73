"""The loop for what no other should wait for: a long `for_each`, and slow conditions.

It also records the outcomes that were put off: for a slow `fail_if`, or since it had their run.

One step gathers what the templates read, they are rendered with the run unlocked, and the next
step takes the result if all that they read is still the same.
"""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from uuid import UUID

import structlog
from cachetools import TTLCache
from sqlalchemy import BigInteger, all_, bindparam, func, null, select, update
from sqlalchemy.dialects.postgresql import ARRAY

from headrace.broker.messages import Outcome
from headrace.runs.decide import decide
from headrace.runs.events import ExpansionDue
from headrace.service.loops import repeat
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Query, Row, given
from headrace.store.tables import NOW, attempt_has_pending_outcome, attempts, runs
from headrace_supervisor.outcomes.recorder import OutcomeRecorder, attempt_facts, unstorable
from headrace_supervisor.state.advance import Advancer
from headrace_supervisor.state.busy_rows import BusyRows, is_not_busy, lock_free_runs
from headrace_supervisor.state.job_conditions import render_at_length
from headrace_supervisor.state.step import LongRendering, Step

TICK = 1.0  # another supervisor may have put one off and died
MOST_AT_ONCE = 3  # renderings, each of another workflow. Other loops need threads too
MOST_KEPT, KEPT_FOR = 8, 60.0  # renderings whose runs are locked just now

_has_its_turn = is_not_busy(runs.c.id) & (
    runs.c.definition_id != all_(bindparam("rendering", type_=ARRAY(BigInteger)))
)
# A report that could not lock its run could not put it in line either.
_reported = select(attempts.c.run_id).where(attempt_has_pending_outcome).distinct()
_not_in_line = (
    select(runs.c.id)
    .where(runs.c.id == func.any(func.array(_reported.scalar_subquery())))
    .where(runs.c.expands_at.is_(None), _has_its_turn)
)
_in_line = (
    select(runs.c.id)
    .where(runs.c.expands_at.is_not(None), _has_its_turn)
    .order_by(runs.c.expands_at)
)
OLDEST = Query(
    select(func.coalesce(*(each.limit(1).scalar_subquery() for each in (_not_in_line, _in_line))))
)
_this = runs.c.id == given("run", runs.c.id)
TAKE = Query(update(runs).where(_this).values(expands_at=null()))
TO_THE_BACK = Query(update(runs).where(_this).values(expands_at=NOW))
_pending = attempt_facts.add_columns(*attempts.c["pending_outcome", "ended_at"]).where(
    attempts.c.run_id == given("run", attempts.c.run_id), attempt_has_pending_outcome
)
NEXT_OUTCOME = Query(
    _pending.where(attempts.c.id >= given("first", attempts.c.id)).order_by(attempts.c.id).limit(1)
)
_drop = (
    update(attempts)
    .where(attempts.c.id == given("attempt", attempts.c.id))
    .values(pending_outcome=null(), reporter=null())
)
DROP_OUTCOME = Query(_drop)
TAKE_OUTCOME = Query(_drop.values(executor=attempts.c.reporter))

log = structlog.get_logger()


@dataclass(slots=True)
class Turn:
    """What one step did with a run: it recorded one outcome, or else prepared its jobs."""

    step: Step | None = None
    outcome: Outcome | None = None
    replacement: Outcome | None = None
    """For that outcome, which could not be recorded."""


class Expansion:
    def __init__(self, advancer: Advancer, recorder: OutcomeRecorder) -> None:
        self._recorder = recorder
        self._advancer = advancer
        self._busy: BusyRows[UUID] = BusyRows()
        self._rendered: TTLCache[UUID, LongRendering] = TTLCache(MOST_KEPT, KEPT_FOR)
        self._rendering: dict[int, asyncio.Task[None]] = {}
        """By workflow."""

    async def run(self) -> None:
        await repeat("expansion", self._run_once, self._advancer.wakeups["expansion"], OUTAGES)

    async def _run_once(self) -> float:
        busy = self._busy.begin_pass()
        run = next((each for each in self._rendered if each not in busy), None)
        if not run and len(self._rendering) < MOST_AT_ONCE:
            async with self._advancer.database.connection() as db:
                run = await OLDEST.value(db, busy=list(busy), rendering=list(self._rendering))
        if not run:
            return self._busy.pause(TICK)
        step = await self._take_turn(run)
        if step and run not in step.runs:
            return 0
        # After one long rendering, the run's next waits behind those of other runs.
        has_had_its_turn = self._rendered.pop(run, None)
        if step and not has_had_its_turn and (long := step.put_off.get(run)):
            workflow = step.runs[run].row["definition_id"]
            self._rendering[workflow] = asyncio.create_task(self._render(workflow, run, long))
        return 0

    async def _take_turn(self, run: UUID) -> Step | None:
        turn = Turn()
        try:
            async with self._advancer.step() as step:
                await self._expand(turn, step, [run])
        except OUTAGES:
            raise
        except Exception as error:
            log.exception("a run's turn failed", run=str(run))
            turn = Turn(replacement=turn.outcome and unstorable(turn.outcome, error))
            await self._advancer.for_runs([run], partial(self._expand, turn))
        return turn.step

    async def _render(self, workflow: int, run: UUID, long: LongRendering) -> None:
        try:
            long.result = await asyncio.to_thread(render_at_length, long)
            self._rendered[run] = long
        finally:
            self._rendering.pop(workflow, None)
            self._advancer.wakeups["expansion"].wake()

    async def _expand(self, turn: Turn, step: Step, ids: Collection[UUID]) -> None:
        await lock_free_runs(step, ids, self._busy)
        turn.step = step
        for run, locked in step.runs.items():
            step.is_expansion, step.rendered = True, (done := self._rendered.get(run))
            first = done.attempt if done else 0  # None: it has jobs to prepare first
            if first is not None and (
                row := await NEXT_OUTCOME.first(step.db, run=run, first=first)
            ):
                await TO_THE_BACK.run(step.db, run=run)
                await self._record(turn, step, row)
            else:
                await TAKE.run(step.db, run=run)
                decide(locked.run, ExpansionDue())

    async def _record(self, turn: Turn, step: Step, attempt: Row) -> None:
        turn.outcome = Outcome.model_validate_json(attempt["pending_outcome"])
        if turn.replacement and turn.replacement.attempt == turn.outcome.attempt:
            turn.outcome = turn.replacement
        if attempt["ended_at"]:  # a wait is cancelled at once
            await DROP_OUTCOME.run(step.db, attempt=attempt["id"])
        else:
            await TAKE_OUTCOME.run(step.db, attempt=attempt["id"])
            await self._recorder.record(step, attempt, turn.outcome)
            step.writes.wakes.add(attempt["run_id"])  # whoever gave an approval waits for its end
