"""Checks the declared tables that a job has in `writes`, once its own code has ended."""

from headrace_executor.databases.connect import open_session
from headrace_executor.databases.data_checks.session import SessionChecks, all_checks
from headrace_executor.runtime.context import Context


async def check_afterwards(context: Context) -> None:
    for connection in dict.fromkeys(each.through for each in context.work.checked_tables):
        async with open_session(context, connection) as session:
            checks = SessionChecks(context, session, connection)
            await checks.find_declared()
            await checks.run(all_checks(checks.subjects), committed=checks.subjects)
