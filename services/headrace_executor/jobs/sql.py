"""Runs a `sql` job."""

from headrace.definitions.jobs.sql import SqlJob
from headrace_executor.databases.statements import run_statements
from headrace_executor.runtime.context import Context, Result


async def run(context: Context) -> Result:
    return await run_statements(context, context.job(SqlJob), None)
