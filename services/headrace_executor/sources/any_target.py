"""Loads a source that the executor reads into the job's target, through Spark if it must."""

from collections.abc import Awaitable, Callable

from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.sync import SyncJob
from headrace_executor.loading.load import load
from headrace_executor.loading.sessions import open_load_sessions
from headrace_executor.loading.targets import open_target
from headrace_executor.rows.bookkeeping import Bookkeeping
from headrace_executor.rows.increments.column import PriorState
from headrace_executor.rows.source import Source
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.load.routing import spark_for


class NothingToLoad(Exception):
    """The source has turned out to have no columns. It ends the turn at the target."""


async def load_in_turn(
    context: Context, job: SyncJob, read: Callable[[PriorState | None], Awaitable[Source]]
) -> Result:
    """Reads in its turn at the target, so that the load which commits later has the newer rows."""
    if spark := await spark_for(context, job):
        result: Result = await spark.in_turn(context, job, read)
        return result
    async with open_load_sessions(context, job) as sessions:
        source = await read(await sessions.take_turn(job))
        return await load(context, job, source, await sessions.target())


async def load_from(
    context: Context, job: LoadJob, source: Source, bookkeeping: Bookkeeping | None = None
) -> Result:
    if spark := await spark_for(context, job):
        result: Result = await spark.from_executor(context, job, source, bookkeeping)
        return result
    async with open_target(context, job) as target:
        return await load(context, job, source, target, bookkeeping=bookkeeping)
