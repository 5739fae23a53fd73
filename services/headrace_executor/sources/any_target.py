"""Loads a source that the executor reads into the job's target, through Spark if it must."""

from headrace.definitions.jobs.load import LoadJob
from headrace_executor.loading.load import load
from headrace_executor.loading.targets import open_target
from headrace_executor.rows.bookkeeping import Bookkeeping
from headrace_executor.rows.source import Source
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.load.routing import spark_for


async def load_from(
    context: Context, job: LoadJob, source: Source, bookkeeping: Bookkeeping | None = None
) -> Result:
    if spark := await spark_for(context, job):
        result: Result = await spark.from_executor(context, job, source, bookkeeping)
        return result
    async with open_target(context, job) as target:
        return await load(context, job, source, target, bookkeeping=bookkeeping)
