"""Loads a table or a query of a database."""

import tempfile

from headrace.definitions.jobs.sync import SyncJob
from headrace.sqltext.statements import split
from headrace_executor.databases.connect import address_for
from headrace_executor.databases.generic.session import Session
from headrace_executor.loading.from_database.database_source import (
    DatabaseSource,
    explaining_source_errors,
    reader_for,
)
from headrace_executor.loading.from_database.spool import SpooledSource
from headrace_executor.loading.load import load
from headrace_executor.loading.sessions import open_load_sessions
from headrace_executor.output.tables import TableWriter
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.load.routing import spark_for


async def sample(context: Context, source: DatabaseSource) -> Result:
    session, table = source.reader.session, TableWriter(context.work.probe_rows, context.masker)
    with explaining_source_errors():
        await session.fill(table, split(f"SELECT * FROM {source.rows}", session.dialect)[0])
    return Result(table=table.finish())


async def load_without_spark(
    context: Context, job: SyncJob, session: Session | None = None, *, alone: bool = False
) -> Result:
    """`session` is one on the source that is open already. `alone` is as for `locate`."""
    async with open_load_sessions(context, job) as sessions:
        session = session or await sessions.source(job.source.database)
        reader = await reader_for(session)
        source = DatabaseSource(context, job, reader)
        await source.locate(alone=alone)
        if context.work.probe:
            return await sample(context, source)
        await source.describe()
        await source.narrow(await sessions.take_turn(job, source.columns))
        into = job.target.connection
        is_alike = into and address_for(context, into).dialect == session.dialect
        if reader.streams_beside_writer or not is_alike:
            return await load(
                context, job, source, await sessions.target(), binary=reader.sends_binary
            )
        with tempfile.TemporaryFile() as file:
            spool = SpooledSource(source, file)
            await spool.fill(job.columns)
            await sessions.close_source()
            return await load(context, job, spool, await sessions.target())


async def run(context: Context, job: SyncJob) -> Result:
    spark = await spark_for(context, job)
    result: Result = await (spark.sync(context, job) if spark else load_without_spark(context, job))
    return result
