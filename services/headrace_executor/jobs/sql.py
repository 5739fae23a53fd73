"""Runs a `sql` job."""

from headrace.definitions.jobs.sql import SqlJob
from headrace_executor.connectors.statements import run_statements
from headrace_executor.context import Context, Result


async def run(context: Context) -> Result:
    return await run_statements(context, context.job(SqlJob), None)
