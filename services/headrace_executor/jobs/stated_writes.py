"""Checks the declared tables that a job has in `writes`, once its own code has ended."""

from contextlib import AbstractAsyncContextManager

from headrace.definitions.jobs.load import is_hive
from headrace.definitions.jobs.spark_app import SparkAppJob
from headrace.definitions.kinds.cluster import LOCAL, Cluster
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.data_checks.session import SessionChecks, all_checks
from headrace_executor.databases.generic.session import Session
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.lazy_import import imported


async def session_on(context: Context, connection: str) -> AbstractAsyncContextManager[Session]:
    if not is_hive(context.connection(connection).url):
        return open_session(context, connection)
    is_spark = context.work.job["type"] == "spark_app"
    cluster = context.resource(Cluster, context.job(SparkAppJob).cluster) if is_spark else LOCAL
    opening = await imported("headrace_executor.spark.sql.hive_checks", "hive_session")
    session: AbstractAsyncContextManager[Session] = opening(context, connection, cluster)
    return session


async def check_afterwards(context: Context) -> None:
    due = (each.through for each in context.work.checked_tables if each.afterwards)
    for connection in dict.fromkeys(due):
        async with await session_on(context, connection) as session:
            checks = SessionChecks(context, session, connection)
            await checks.find_declared()
            await checks.run(all_checks(checks.subjects), committed=checks.subjects)
