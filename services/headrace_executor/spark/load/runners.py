"""How each job that loads a table runs on Spark."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from headrace.definitions.jobs.load import LoadJob, is_hive
from headrace.definitions.jobs.sync import SyncJob
from headrace_executor.loading.sessions import Ends
from headrace_executor.rows.source import Source
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.load import origins
from headrace_executor.spark.load.layout import Layout
from headrace_executor.spark.load.pipeline import SparkLoad
from headrace_executor.spark.load.samples import sample_hive


async def sync(context: Context, job: SyncJob) -> Result:
    async def locate(layout: Layout, folder: Path, ends: Ends) -> origins.Origin:
        if is_hive(context.connection(job.source.connection).url):
            return origins.from_hive(context, job, await ends.take_turn(job))
        return await origins.from_database(context, job, layout, folder, ends)

    if context.work.probe:
        return await sample_hive(context, job)
    load = SparkLoad(context, job)
    return await (load.start(locate) if context.action == "start" else load.follow())


async def excel(
    context: Context, job: LoadJob, opening: AbstractAsyncContextManager[Source]
) -> Result:
    async with opening as source:

        async def locate(layout: Layout, folder: Path, ends: Ends) -> origins.Origin:
            return await origins.from_executor(source, layout, folder)

        return await SparkLoad(context, job).start(locate)
