"""Runs a `sync` job."""

import tempfile

from headrace.definitions.jobs.sync import SyncJob
from headrace_executor.databases.connect import address_for
from headrace_executor.loading.database_source import Selection, reader_for, reading
from headrace_executor.loading.load import load
from headrace_executor.loading.sessions import open_ends
from headrace_executor.loading.spool import Spool
from headrace_executor.output.tables import TableWriter
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.load.routing import spark_for
from headrace_executor.sql_analysis.statements import split


async def sample(context: Context, selection: Selection) -> Result:
    session, table = selection.reader.session, TableWriter(context.work.probe_rows, context.masker)
    with reading():
        await session.fill(table, split(f"SELECT * FROM {selection.rows}", session.dialect)[0])
    return Result(table=table.finish())


async def natively(context: Context, job: SyncJob) -> Result:
    async with open_ends(context, job) as ends:
        session = await ends.source(job.source.connection)
        reader = await reader_for(session)
        selection = Selection(context, job, reader)
        await selection.locate()
        if context.work.probe:
            return await sample(context, selection)
        await selection.describe()
        await selection.narrow(await ends.take_turn(job))
        is_alike = address_for(context, job.target.connection).dialect == session.dialect
        if reader.streams_beside_writer or not is_alike:
            return await load(
                context, job, selection, await ends.target(), binary=reader.sends_binary
            )
        with tempfile.TemporaryFile() as file:
            spool = Spool(selection, file)
            await spool.fill(job.columns)
            await ends.close_source()
            return await load(context, job, spool, await ends.target())


async def run(context: Context) -> Result:
    job = context.job(SyncJob)
    spark = await spark_for(context, job)
    result = await (spark.sync(context, job) if spark else natively(context, job))
    if isinstance(result.watermark, dict):
        context.run_log.say(f"It has read up to {result.watermark['value']}")
    return result
