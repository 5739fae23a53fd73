"""Allows attempts to commit, and settles whether one did if its outcome leaves that open.

An attempt asks before it commits. The request is allowed under its executor's row lock, which
declaring the executor lost also takes. So an attempt with no request on record has not committed,
and never will. One with a request and no certain outcome is assigned again, to ask its database.
"""

from datetime import timedelta

from sqlalchemy import Interval, bindparam, delete, func, null, select, update

from headrace.broker.messages import CommitRequest, Outcome, Report
from headrace.runs.states import Committed
from headrace.store.db.query import Batch, Db, Query, Row, given, storable
from headrace.store.tables import NOW, attempts, results
from headrace_supervisor.state.step import Step

LEASES_TO_SETTLE = 5
BETWEEN_TRIES = timedelta(seconds=1)

_this = attempts.c.id == given("attempt", attempts.c.id)
ASKED = Batch("asked", attempts.c.id, attempts.c.commit_request)
ALLOW = Query(
    update(attempts)
    .where(attempts.c.id == ASKED.c.id, attempts.c.stop.is_(None), attempts.c.settle_by.is_(None))
    .values(commit_request=ASKED.c.commit_request, committer=attempts.c.executor)
    .returning(attempts.c.id)
)
OPEN_QUESTION = Query(
    select(
        *attempts.c["commit_request", "interruption"],
        (NOW - attempts.c.settle_by).label("overdue"),
    ).where(_this)
)
ASK_AGAIN = Query(
    update(attempts)
    .where(_this)
    .values(
        executor=null(),
        parcel=null(),
        due_at=NOW + bindparam("wait", type_=Interval),
        note=given("why", attempts.c.note),
        interruption=func.coalesce(
            attempts.c.interruption, given("outcome", attempts.c.interruption)
        ),
        settle_by=func.coalesce(attempts.c.settle_by, NOW + bindparam("within", type_=Interval)),
    )
)
DROP_TABLE = Query(delete(results).where(results.c.attempt_id == given("attempt", attempts.c.id)))


async def allow_commits(db: Db, report: Report, running: dict[int, Row]) -> list[int]:
    """Store the report's commit requests. Returns the attempts that may now commit."""
    asked = [
        (each.attempt, each.model_dump_json()) for each in report.commits if each.attempt in running
    ]
    return [id_ for (id_,) in await ALLOW.all(db, **ASKED.of(asked))] if asked else []


async def request_of(db: Db, attempt: int) -> CommitRequest:
    row = await OPEN_QUESTION.one(db, attempt=attempt)
    return CommitRequest.model_validate_json(row["commit_request"])


async def settled_outcome(
    step: Step, attempt: Row, reported: Outcome, lease: timedelta
) -> Outcome | None:
    """The true outcome of an attempt that was allowed to commit. None while that is unknown."""
    if reported.result == "succeeded" or (reported.committed and not attempt["settle_by"]):
        return reported
    row = await OPEN_QUESTION.one(step.db, attempt=attempt["id"])
    request = CommitRequest.model_validate_json(row["commit_request"])
    answer = reported.committed if reported.result == "settled" else None
    is_first, within = not row["interruption"], lease * LEASES_TO_SETTLE
    # A try whose executor was lost says nothing about the database, so it gets as long again.
    grace = timedelta() if reported.result in ("settled", "failed") else within
    if answer is None and (is_first or row["overdue"] < grace):
        await ASK_AGAIN.run(
            step.db,
            attempt=attempt["id"],
            outcome=reported.model_dump_json(exclude={"logs"}),
            why=None if is_first else storable(reported.error),
            wait=timedelta() if is_first else BETWEEN_TRIES,
            within=within,
        )
        step.loops_to_wake.add("timers")
        return None
    if answer is Committed.YES and request.outcome:
        return request.outcome
    await DROP_TABLE.run(step.db, attempt=attempt["id"])  # a large one is uploaded before a commit
    first = Outcome.model_validate_json(row["interruption"])
    stopped = bool(attempt["stop"]) and not attempt["submitted"]  # which has more to clear away
    return with_answer(first, answer, request, reported.error, stopped=stopped)


def with_answer(
    first: Outcome,
    answer: Committed | None,
    request: CommitRequest,
    why_unknown: str | None,
    *,
    stopped: bool,
) -> Outcome:
    """The attempt's first outcome, amended by what its database said about the commit."""
    if answer in (None, Committed.MAYBE):
        causes = filter(None, (first.error, request.why_no_proof or why_unknown))
        error = "; ".join(cause.rstrip(".") for cause in causes)
        result = "lost" if first.result == "submitted" else first.result
        return Outcome(
            attempt=first.attempt,
            result=result,
            error=error,
            committed=Committed.MAYBE,
            for_good=True,
        )
    first.committed = request.otherwise
    if stopped and first.result == "lost":  # its session is gone, so the stop is confirmed
        first.result, first.error = "stopped", None
    return first
