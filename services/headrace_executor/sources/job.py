"""Loads the whole table of an upstream job."""

from headrace.definitions.jobs.sync import SyncJob
from headrace.results.models import Output
from headrace_executor.errors import JobError
from headrace_executor.frames.fetch import open_table
from headrace_executor.runtime.context import Context, Result
from headrace_executor.sources.any_target import load_from


async def run(context: Context, job: SyncJob) -> Result:
    upstream = job.source.job or ""
    async with open_table(context, upstream) as source:
        if source.columns:
            return await load_from(context, job, source)
    if job.deletes:
        raise JobError(
            f'the table of job "{upstream}" has no columns, so it cannot replace any rows. '
            "Give an empty frame its columns"
        )
    context.run_log.say("Loaded nothing, since the table has no columns.")
    return Result(Output(value=0))
