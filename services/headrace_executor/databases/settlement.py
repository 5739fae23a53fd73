"""Asks a database whether an interrupted attempt's commit happened."""

import asyncio

from headrace.broker.messages import Outcome
from headrace.runs.states import Committed
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.registry import engine_of
from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context

PATIENCE = 20.0


async def settle(context: Context) -> Outcome:
    """`maybe` is for ever. JobError says why it cannot be known yet."""
    request = context.work.commit
    assert request is not None
    answer, why = Committed.MAYBE, None
    if not request.connection:
        return Outcome(attempt=request.attempt, result="settled", committed=answer)
    try:
        # Opening it ends the attempt's sessions. With no proof, there is no more to do.
        async with asyncio.timeout(PATIENCE), open_session(context, request.connection) as session:
            if request.proof:
                prover = engine_of(session.dialect).prover()(session)
                answer, why = await prover.check(request.proof), prover.why_maybe
    except (JobError, TimeoutError) as error:
        if request.proof:
            raise JobError(str(error) or f"no answer came within {PATIENCE:g} s") from None
    return Outcome(attempt=request.attempt, result="settled", committed=answer, error=why)
