"""Records an attempt's outcome: it ends the attempt, or sets it up for a poll or a settlement."""

import json
from dataclasses import replace
from datetime import timedelta

import orjson
from sqlalchemy import Interval, bindparam, case, func, null, select, update

from headrace.broker.lineage import Progress
from headrace.broker.messages import Outcome
from headrace.runs.events import Listing
from headrace.runs.retry import poll_after
from headrace.runs.states import State, Stop
from headrace.runs.verdicts import verdict_on
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Query, Row, given, storable
from headrace.store.runs.logs_and_tables import chunk_rows
from headrace.store.tables import NOW, attempt_was_given_up, attempts
from headrace_supervisor.containers.access import wait_for_another
from headrace_supervisor.outcomes.check_results import with_check_results
from headrace_supervisor.outcomes.commits import settled_outcome
from headrace_supervisor.outcomes.dbt_tables import finish_dbt_tables
from headrace_supervisor.outcomes.dbt_verdicts import with_nodes_on_record
from headrace_supervisor.outcomes.lineage import note_lineage
from headrace_supervisor.state.job_conditions import check_result
from headrace_supervisor.state.step import Step
from headrace_supervisor.templates.scopes import Scopes
from headrace_supervisor.watermarks.tracker import move_watermark

LONGEST_ERROR = 8000

_holder = given("holder", attempts.c.executor)
_this = attempts.c.id == given("attempt", attempts.c.id)
_next_poll = func.least(
    NOW + bindparam("wait", type_=Interval), attempts.c.started_at + attempts.c.timeout
)
# What `OutcomeRecorder.record` needs to know of an attempt.
attempt_facts = select(
    *attempts.c["id", "run_id", "job", "item", "number", "timeout", "stop", "served_at"],
    attempts.c.handle.is_not(None).label("submitted"),
    attempts.c.commit_request.is_not(None).label("may_commit"),
    attempts.c.settle_by,
    (NOW - attempts.c.started_at).label("elapsed"),
)
ATTEMPT_FACTS = Query(attempt_facts.where(_this))
RELEASE = Query(
    update(attempts)
    .where(_this)
    .values(
        executor=null(),
        **dict.fromkeys(("parcel", "commit_request", "interruption", "settle_by"), null()),
        handle=func.coalesce(given("sealed", attempts.c.handle), attempts.c.handle),
        due_at=case((attempts.c.stop.is_(None), _next_poll), else_=NOW),
    )
)
BOUND = Query(
    update(attempts)
    .where(_this, attempts.c.stop.is_(None))
    .values(timeout=given("bound", attempts.c.timeout))
)
_given_up = (attempts.c.executor == _holder) & attempt_was_given_up
_interrupted = (attempts.c.committer == _holder) & attempts.c.settle_by.is_not(None)
RECORD_LATE_OUTCOME = Query(
    update(attempts)
    .where(_this, _given_up | _interrupted)
    .values(late_report=given("note", attempts.c.late_report))
    .returning(attempts.c.id)
)


class OutcomeRecorder:
    def __init__(self, scopes: Scopes, vault: Vault, lease: timedelta) -> None:
        self._lease = lease
        self._scopes = scopes
        self._vault = vault

    async def record(self, step: Step, attempt: Row, outcome: Outcome) -> None:
        locked = step.runs[attempt["run_id"]]
        step.writes.chunks += chunk_rows(attempt["id"], outcome.logs)
        if attempt["may_commit"]:
            if not (known := await settled_outcome(step, attempt, outcome, self._lease)):
                return
            outcome = known
        if outcome.result == "submitted":
            handle = self._vault.seal(orjson.dumps(outcome.handle), "handle", attempt["id"])
            wait = poll_after(locked.run.plan.poll_interval(attempt["job"]), attempt["elapsed"])
            wait = max(wait, timedelta(seconds=outcome.retry_after))
            if locked.run.plan.continuous:  # its timeout bounds only the wait for it to start
                bound = locked.run.plan.timeout(attempt["job"]) if outcome.stage else None
                await BOUND.run(step.db, attempt=attempt["id"], bound=bound)
            await release(
                step, attempt, timedelta() if outcome.stage == "planned" else wait, handle
            )
            return
        if outcome.result == "lost" and attempt["submitted"] and not outcome.for_good:
            await release(step, attempt, timedelta(), None)  # only a poll was lost, not the work
            return
        if outcome.result == "deferred" and not attempt["stop"]:
            await wait_for_another(step.db, attempt["id"], outcome.error)
            step.loops_to_wake.add("timers")
            return
        await self._end(step, attempt, outcome)

    async def _end(self, step: Step, attempt: Row, outcome: Outcome) -> None:
        locked, asked_wait = step.runs[attempt["run_id"]], timedelta(seconds=outcome.retry_after)
        stop, error = attempt["stop"], outcome.error and outcome.error[:LONGEST_ERROR]
        verdict = verdict_on(outcome.result, error, stop and Stop(stop), attempt["timeout"])
        if locked.run.plan.is_container and outcome.result == "failed" and not attempt["served_at"]:
            verdict = replace(verdict, final=True)  # its queries fail, and the next tries again
        judged = verdict
        if verdict.state is State.SUCCEEDED and not outcome.items:
            # First, since all that follows must be done only once.
            if not (ready := await check_result(step, locked, attempt, outcome, self._scopes)):
                return
            judged = ready
        verdict = await with_check_results(step, attempt, outcome.checks, verdict)
        if verdict.state is State.SUCCEEDED and (found := outcome.items):
            listing = Listing([json.dumps(value) for value in found.values], found.in_turn)
            verdict = replace(verdict, listing=listing)
        elif verdict.state is State.SUCCEEDED:
            verdict = judged
        if verdict.state is State.SUCCEEDED and outcome.watermark_source:
            await move_watermark(step.db, locked, attempt, outcome)
        if outcome.table:
            step.writes.tables.append((attempt["id"], outcome.table.model_dump_json().encode()))
        verdict = replace(verdict, committed=outcome.committed, asked_wait=asked_wait)
        verdict = await with_nodes_on_record(step, attempt, verdict)
        await note_tables(step, attempt, outcome, has_succeeded=verdict.state is State.SUCCEEDED)
        step.end_attempt(attempt, verdict, outcome.output, outcome)


def unstorable(news: Outcome | Progress, error: Exception) -> Outcome:
    """What is recorded in place of news that could not be."""
    what, committed = "progress", None
    if isinstance(news, Outcome):
        what, committed = f"outcome ({news.result})", news.committed
    cause = f"its {what} could not be stored: {type(error).__name__}"
    return Outcome(attempt=news.attempt, result="failed", error=cause, committed=committed)


async def note_tables(step: Step, attempt: Row, outcome: Outcome, *, has_succeeded: bool) -> None:
    job = step.runs[attempt["run_id"]].run.plan.jobs.get(attempt["job"])
    if job and job.type == "dbt":  # it has told of its models as they ended
        await finish_dbt_tables(step, attempt, outcome)
    else:
        note_lineage(step, attempt, outcome.lineage, has_succeeded=has_succeeded)


async def release(step: Step, attempt: Row, wait: timedelta, handle: bytes | None) -> None:
    """Unassign submitted work from its executor until its next poll, which frees the slot."""
    await RELEASE.run(step.db, attempt=attempt["id"], wait=wait, sealed=handle)
    step.loops_to_wake.add("timers")


async def record_late_outcome(step: Step, executor: str, outcome: Outcome) -> None:
    """Note an outcome on an attempt that has already ended. It changes no state."""
    if outcome.result == "settled":
        return
    note = ": ".join(filter(None, (outcome.result, outcome.error)))[:LONGEST_ERROR]
    if await RECORD_LATE_OUTCOME.first(
        step.db, attempt=outcome.attempt, holder=executor, note=storable(note)
    ):
        step.writes.chunks += chunk_rows(outcome.attempt, outcome.logs)
