"""Answers executors' reports: whatever has arrived, in one transaction."""

from collections.abc import Collection
from datetime import timedelta
from functools import partial
from uuid import UUID

import structlog

from headrace.broker.messages import Outcome
from headrace.service.loops import repeat
from headrace.store.db.database import OUTAGES
from headrace_supervisor.dispatch.held_attempts import HELD, LOCK_EXECUTOR, Visit, sign_in
from headrace_supervisor.dispatch.leases import note_probe
from headrace_supervisor.dispatch.mailbox import IncomingReport, Mailbox
from headrace_supervisor.dispatch.replies import Dispatcher
from headrace_supervisor.outcomes.recorder import Outcomes, note_late
from headrace_supervisor.state.advance import Advancer
from headrace_supervisor.state.step import Step

SOON = 0.05
IDLE = 3600.0

log = structlog.get_logger()


class Reports:
    def __init__(
        self,
        advancer: Advancer,
        mailbox: Mailbox,
        dispatcher: Dispatcher,
        outcomes: Outcomes,
        lease: timedelta,
    ) -> None:
        self._advancer = advancer
        self._mailbox = mailbox
        self._dispatcher = dispatcher
        self._outcomes = outcomes
        self._lease = lease
        self._dropped = False

    async def run(self) -> None:
        await repeat("reports", self._turn, self._mailbox.bell, OUTAGES)

    async def _turn(self) -> float:
        letters: list[IncomingReport] = []
        probed = False
        try:
            async with self._advancer.step() as step:
                # The transaction is begun while the next report is still on its way.
                letters, probed = await self._mailbox.take(within=SOON)
                spoiled = await self._answer(step, letters)
            await self._fail(spoiled)
        except OUTAGES:
            self._dropped |= bool(letters)
            raise
        except Exception:
            log.exception("a batch of reports failed; taking its parts one at a time")
            for letter in letters:
                await self._answer_in_parts(letter)
        if probed:  # only now, since it vouches for the reports that came before it
            async with self._advancer.database.connection() as db:
                await note_probe(db, self._lease, afresh=self._dropped)
            self._dropped = False
        return 0 if letters else IDLE

    async def _answer(
        self, step: Step, letters: list[IncomingReport], *, isolated: bool = False
    ) -> list[tuple[str, Outcome]]:
        visits = [visit for letter in letters if (visit := await sign_in(step, letter))]
        await step.lock({run for visit in visits for run in visit.runs_with_news()})
        for visit in visits:
            await self._record(step, visit)
        await self._advancer.carry_out(step)
        return [
            (visit.report.executor, outcome)
            for visit in visits
            for outcome in await self._dispatcher.reply(step, visit, isolated=isolated)
        ]

    async def _fail(self, spoiled: list[tuple[str, Outcome]]) -> None:
        """In steps of their own: a run is never locked after a grant."""
        for executor, outcome in spoiled:
            await self._record_alone(executor, outcome)

    async def _record(self, step: Step, visit: Visit) -> None:
        for outcome in visit.news():
            if attempt := visit.running.pop(outcome.attempt, None):
                await self._outcomes.record(step, attempt, outcome)
            else:
                await note_late(step, visit.report.executor, outcome)

    async def _answer_in_parts(self, letter: IncomingReport) -> None:
        try:
            for outcome in letter.report.outcomes:
                await self._record_alone(letter.report.executor, outcome)
            rest = letter._replace(report=letter.report.model_copy(update={"outcomes": []}))
            async with self._advancer.step() as step:
                spoiled = await self._answer(step, [rest], isolated=True)
            await self._fail(spoiled)
        except OUTAGES:
            raise
        except Exception:
            log.exception("cannot answer a report", executor=letter.report.executor)

    async def _record_alone(self, executor: str, outcome: Outcome) -> None:
        async with self._advancer.database.connection() as db:
            runs = [
                row["run_id"]
                for row in await HELD.all(db, holder=executor)
                if row["id"] == outcome.attempt
            ]

        async def record(told: Outcome, step: Step, ids: Collection[UUID]) -> None:
            await LOCK_EXECUTOR.run(step.db, holder=executor)
            await step.lock(ids)
            for attempt in await HELD.all(step.db, holder=executor):
                if attempt["id"] == told.attempt:
                    await self._outcomes.record(step, attempt, told)

        try:
            async with self._advancer.step() as step:
                await record(outcome, step, runs)
        except OUTAGES:
            raise
        except Exception as error:
            log.exception("cannot store an outcome", attempt=outcome.attempt)
            cause = f"its outcome ({outcome.result}) could not be stored: {type(error).__name__}"
            failure = Outcome(
                attempt=outcome.attempt, result="failed", error=cause, committed=outcome.committed
            )
            await self._advancer.for_runs(runs, partial(record, failure))
