"""Asks a database whether an interrupted attempt's commit happened."""

import asyncio

from headrace.broker.messages import CommitRequest, Outcome
from headrace.runs.states import Committed
from headrace_executor.connectors.databases.opening import open_session
from headrace_executor.connectors.databases.proofs import prover_for
from headrace_executor.context import Context
from headrace_executor.errors import JobError

PATIENCE = 20.0
PIECEMEAL = "it commits as it goes"


async def settle(context: Context) -> Outcome:
    """`maybe` is for ever. JobError says why it cannot be known yet."""
    request = context.work.commit
    assert request is not None
    try:
        answer, why = await ask_database(context, request)
    except JobError:
        if request.proof:
            raise
        answer, why = Committed.MAYBE, None  # only its session could have been ended
    return Outcome(attempt=request.attempt, result="settled", committed=answer, error=why)


async def ask_database(context: Context, request: CommitRequest) -> tuple[Committed, str]:
    """The answer, and the reason if that is `maybe`."""
    try:
        # Opening the session ends those of the attempt.
        async with asyncio.timeout(PATIENCE), open_session(context, request.connection) as session:
            prover = prover_for(session)
            if request.proof:
                return await prover.check(request.proof), prover.why_maybe
            return Committed.MAYBE, prover.why_none if request.outcome else PIECEMEAL
    except TimeoutError:
        raise JobError(f"the database did not answer within {PATIENCE:g} s") from None
