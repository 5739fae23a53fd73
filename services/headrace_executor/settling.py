"""Asks a database whether an interrupted attempt's commit happened."""

import asyncio

from headrace.broker.messages import Outcome
from headrace.runs.states import Committed
from headrace_executor.connectors.databases.opening import open_session
from headrace_executor.connectors.databases.proofs import prover_for
from headrace_executor.context import Context
from headrace_executor.errors import JobError

PATIENCE = 20.0
PIECEMEAL = "its script commits as it goes"


async def settle(context: Context) -> Outcome:
    """`maybe` is for ever. JobError says why it cannot be known yet."""
    request = context.work.commit
    assert request is not None
    try:
        # Opening the session ends those of the attempt.
        async with asyncio.timeout(PATIENCE), open_session(context, request.connection) as session:
            prover = prover_for(session)
            if request.proof:
                answer, why = await prover.check(request.proof), prover.why_maybe
            else:
                answer, why = Committed.MAYBE, prover.why_none if request.outcome else PIECEMEAL
    except TimeoutError:
        raise JobError(f"the database did not answer within {PATIENCE:g} s") from None
    return Outcome(attempt=request.attempt, result="settled", committed=answer, error=why)
