"""The loop that records executors' reports and replies to them, a batch to a transaction."""

from collections.abc import Collection
from datetime import timedelta
from functools import partial
from uuid import UUID

import structlog

from headrace.broker.lineage import Progress
from headrace.broker.messages import Outcome
from headrace.dbt.nodes import DbtProgress
from headrace.service.loops import IDLE, repeat
from headrace.store.db.database import OUTAGES
from headrace_supervisor.dispatch.held_attempts import (
    HELD,
    LOCK_EXECUTOR,
    StoredReport,
    store_reports,
)
from headrace_supervisor.dispatch.leases import record_ping
from headrace_supervisor.dispatch.mailbox import IncomingReport, Mailbox
from headrace_supervisor.dispatch.replies import Dispatcher, offer_slots
from headrace_supervisor.outcomes.progress import record_progress
from headrace_supervisor.outcomes.recorder import OutcomeRecorder, record_late_outcome, unstorable
from headrace_supervisor.state.advance import Advancer
from headrace_supervisor.state.pending_outcomes import put_off_outcome
from headrace_supervisor.state.step import Step

SOON = 0.05

log = structlog.get_logger()


class Reports:
    def __init__(
        self,
        advancer: Advancer,
        mailbox: Mailbox,
        dispatcher: Dispatcher,
        recorder: OutcomeRecorder,
        lease: timedelta,
    ) -> None:
        self._advancer = advancer
        self._mailbox = mailbox
        self._dispatcher = dispatcher
        self._recorder = recorder
        self._lease = lease
        self._dropped = False

    async def run(self) -> None:
        await repeat("reports", self._run_once, self._mailbox.wakeup, OUTAGES)

    async def _run_once(self) -> float:
        arrived: list[IncomingReport] = []
        pinged = False
        try:
            async with self._advancer.step() as step:
                # The transaction is begun while the next report is still on its way.
                arrived, pinged = await self._mailbox.take(within=SOON)
                unpreparable = await self._answer(step, arrived)
            await self._fail(unpreparable)
        except OUTAGES:
            self._dropped |= bool(arrived)
            raise
        except Exception:
            log.exception("a batch of reports failed; taking its parts one at a time")
            for incoming in arrived:
                await self._answer_in_parts(incoming)
        if pinged:  # last, since a ping means that all earlier reports have been stored
            async with self._advancer.database.connection() as db:
                await record_ping(db, self._lease, afresh=self._dropped)
            self._dropped = False
        return 0 if arrived else IDLE

    async def _answer(
        self, step: Step, arrived: list[IncomingReport], *, isolated: bool = False
    ) -> list[tuple[str, Outcome]]:
        """Store the reports, record their outcomes, and make the replies.

        Returns, with its executor, a failure for each attempt whose assignment could not be built.
        """
        batch = await store_reports(step, arrived)
        for stored in batch:
            await self._record(step, stored)
            offer_slots(step, stored)
        await self._advancer.carry_out(step)
        return [
            (stored.report.executor, outcome)
            for stored in batch
            for outcome in await self._dispatcher.reply(step, stored, isolated=isolated)
        ]

    async def _fail(self, unpreparable: list[tuple[str, Outcome]]) -> None:
        """Fail each in a step of its own: a step that has assigned attempts may lock no run."""
        for executor, outcome in unpreparable:
            await self._record_alone(executor, outcome)

    async def _record(self, step: Step, stored: StoredReport) -> None:
        for each in stored.new_progress():
            if attempt := stored.running.get(each.attempt):
                await record_progress(step, attempt, each)
        for outcome in stored.new_outcomes():
            if not (attempt := stored.running.pop(outcome.attempt, None)):
                await record_late_outcome(step, stored.report.executor, outcome)
            elif attempt["run_id"] in step.runs:
                await self._recorder.record(step, attempt, outcome)
            else:
                await put_off_outcome(step, attempt["id"], outcome)

    async def _answer_in_parts(self, incoming: IncomingReport) -> None:
        """After a batch has failed: one piece of news at a time, and then the reply."""
        report = incoming.report
        try:
            for progress in report.progress:
                await self._record_alone(report.executor, progress, report.number)
            for outcome in report.outcomes:
                await self._record_alone(report.executor, outcome)
            # The reply still needs to know whose progress it answers.
            answered = [
                Progress(attempt=each.attempt, dbt=DbtProgress()) for each in report.progress
            ]
            rest = report.model_copy(update={"outcomes": [], "progress": answered})
            async with self._advancer.step() as step:
                unpreparable = await self._answer(
                    step, [incoming._replace(report=rest)], isolated=True
                )
            await self._fail(unpreparable)
        except OUTAGES:
            raise
        except Exception:
            log.exception("cannot answer a report", executor=report.executor)

    async def _record_alone(
        self, executor: str, news: Outcome | Progress, report_number: int | None = None
    ) -> None:
        """Record it in its own step. If it cannot be stored, fail its attempt."""
        async with self._advancer.database.connection() as db:
            runs = [
                row["run_id"]
                for row in await HELD.all(db, holder=executor)
                if row["id"] == news.attempt
            ]

        async def record(reported: Outcome | Progress, step: Step, ids: Collection[UUID]) -> None:
            last_stored = await LOCK_EXECUTOR.value(step.db, holder=executor)
            if report_number and last_stored and last_stored >= report_number:
                return
            await step.lock(ids)
            for attempt in await HELD.all(step.db, holder=executor):
                if attempt["id"] != reported.attempt:
                    continue
                if isinstance(reported, Progress):
                    await record_progress(step, attempt, reported)
                else:
                    await self._recorder.record(step, attempt, reported)

        try:
            async with self._advancer.step() as step:
                await record(news, step, runs)
        except OUTAGES:
            raise
        except Exception as error:
            log.exception("cannot store what was reported", attempt=news.attempt)
            await self._advancer.for_runs(runs, partial(record, unstorable(news, error)))
