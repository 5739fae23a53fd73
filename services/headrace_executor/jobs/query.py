"""Runs a `query` job."""

from headrace.definitions.jobs.query import QueryJob
from headrace_executor.connectors.statements import run_statements
from headrace_executor.context import Context, Result
from headrace_executor.tables import TableWriter


async def run(context: Context) -> Result:
    job = context.job(QueryJob)
    table = TableWriter(job.limit, context.masker)
    await run_statements(context, job, table)
    return Result(table.output, table.finish())
