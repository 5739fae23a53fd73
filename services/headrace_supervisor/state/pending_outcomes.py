"""Stores an outcome on its attempt, for `intake/expansion.py` to record, so no other loop waits.

Meanwhile the attempt counts as running. Its work is over, so it has no executor that could lose
it or be sent it again, and no timer. To its run, the outcome has simply not arrived yet.
"""

from sqlalchemy import func, null, update

from headrace.broker.messages import Outcome
from headrace.store.db.query import Query, given
from headrace.store.runs.logs_and_tables import chunk_rows
from headrace.store.tables import attempts
from headrace_supervisor.state.step import Step

STORE = Query(
    update(attempts)
    .where(attempts.c.id == given("attempt", attempts.c.id), attempts.c.ended_at.is_(None))
    .values(
        pending_outcome=given("outcome", attempts.c.pending_outcome),
        reporter=func.coalesce(attempts.c.executor, attempts.c.reporter),
        executor=null(),
        due_at=null(),
    )
)


def can_wait(outcome: Outcome) -> bool:
    """Whether it tells of work that is over. Any other leads to a poll or a settlement."""
    return outcome.result in ("succeeded", "failed", "stopped")


async def put_off_outcome(step: Step, attempt: int, outcome: Outcome) -> None:
    """It needs no lock on the run."""
    step.writes.chunks += chunk_rows(attempt, outcome.logs)
    await STORE.run(step.db, attempt=attempt, outcome=outcome.model_dump_json(exclude={"logs"}))
    step.loops_to_wake.add("expansion")
