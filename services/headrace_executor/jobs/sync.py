"""Runs a `sync` job."""

import tempfile
from contextlib import nullcontext

from headrace.definitions.jobs.sync import SyncJob
from headrace.results.models import Output
from headrace_executor.databases.connect import address_for
from headrace_executor.errors import JobError
from headrace_executor.frames.fetch import open_table
from headrace_executor.loading.database_source import (
    DatabaseSource,
    explaining_source_errors,
    reader_for,
)
from headrace_executor.loading.database_target import open_target
from headrace_executor.loading.load import load
from headrace_executor.loading.sessions import open_load_sessions
from headrace_executor.loading.spool import SpooledSource
from headrace_executor.output.tables import TableWriter
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.load.routing import spark_for
from headrace_executor.sql_analysis.statements import split


async def sample(context: Context, source: DatabaseSource) -> Result:
    session, table = source.reader.session, TableWriter(context.work.probe_rows, context.masker)
    with explaining_source_errors():
        await session.fill(table, split(f"SELECT * FROM {source.rows}", session.dialect)[0])
    return Result(table=table.finish())


async def load_without_spark(context: Context, job: SyncJob) -> Result:
    async with open_load_sessions(context, job) as sessions:
        session = await sessions.source(job.source.database)
        reader = await reader_for(session)
        source = DatabaseSource(context, job, reader)
        await source.locate()
        if context.work.probe:
            return await sample(context, source)
        await source.describe()
        await source.narrow(await sessions.take_turn(job))
        is_alike = address_for(context, job.target.connection).dialect == session.dialect
        if reader.streams_beside_writer or not is_alike:
            return await load(
                context, job, source, await sessions.target(), binary=reader.sends_binary
            )
        with tempfile.TemporaryFile() as file:
            spool = SpooledSource(source, file)
            await spool.fill(job.columns)
            await sessions.close_source()
            return await load(context, job, spool, await sessions.target())


async def load_from_job(context: Context, job: SyncJob, upstream: str) -> Result:
    spark = await spark_for(context, job)
    async with open_table(context, upstream) as source:
        if not source.columns:
            if job.deletes:
                raise JobError(
                    f'the table of job "{upstream}" has no columns, so it cannot replace any rows. '
                    "Give an empty frame its columns"
                )
            context.run_log.say("Loaded nothing, since the table has no columns.")
            return Result(Output(value=0))
        if spark:
            result: Result = await spark.from_executor(context, job, nullcontext(source))
            return result
        async with open_target(context, job) as target:
            return await load(context, job, source, target)


async def run(context: Context) -> Result:
    job = context.job(SyncJob)
    if job.source.job:
        return await load_from_job(context, job, job.source.job)
    spark = await spark_for(context, job)
    result = await (spark.sync(context, job) if spark else load_without_spark(context, job))
    if isinstance(result.watermark, dict):
        context.run_log.say(f"It has read up to {result.watermark['value']}")
    return result
