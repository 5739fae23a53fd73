"""Runs a `query` job, which is also how a connection is tested and its loaded files are listed."""

from headrace.definitions.jobs.query import QueryJob
from headrace.results.models import Output
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.statements import run_statements
from headrace_executor.output.tables import TableWriter
from headrace_executor.runtime.context import Context, Result
from headrace_executor.runtime.lazy_import import imported


async def run(context: Context) -> Result:
    job = context.job(QueryJob)
    if request := context.work.loaded_files:
        answer = await imported("headrace_executor.loading.once.requests", "answer")
        result: Result = await answer(context, job.connection, request)
        return result
    if context.work.probe:
        async with open_session(context, job.connection) as session:
            return Result(Output(value=context.masker.text(await session.version())))
    return await run_statements(context, job, TableWriter(job.limit, context.masker))
