"""Runs `sync` and `excel` jobs on Spark, and samples a Hive source."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from headrace.definitions.jobs.load import LoadJob, is_hive
from headrace.definitions.jobs.sync import SyncJob
from headrace.results.models import Output
from headrace_executor.databases.generic.types import result_kind
from headrace_executor.loading.load_lineage import note_source_columns
from headrace_executor.loading.sessions import LoadSessions
from headrace_executor.output.cells import cell_reader
from headrace_executor.output.tables import TableWriter
from headrace_executor.rows.bookkeeping import Bookkeeping
from headrace_executor.rows.columns import Kind
from headrace_executor.rows.increments.column import PriorState
from headrace_executor.rows.source import Source
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.application import Application
from headrace_executor.spark.launch import launch_here
from headrace_executor.spark.load import driver_source
from headrace_executor.spark.load.application import application_for, cluster_of, driver_report
from headrace_executor.spark.load.column_layout import ColumnLayout
from headrace_executor.spark.load.driver_source import from_hive
from headrace_executor.spark.load.pipeline import SparkLoad


async def sync(context: Context, job: SyncJob) -> Result:
    async def locate(
        layout: ColumnLayout, folder: Path, sessions: LoadSessions
    ) -> driver_source.DriverSource:
        if is_hive(context.connection(job.source.database).url):
            return driver_source.from_hive(context, job, await sessions.take_turn(job))
        return await driver_source.from_database(context, job, layout, folder, sessions)

    if context.work.probe:
        return await sample_hive(context, job)
    load = SparkLoad(context, job)
    return await (load.start(locate) if context.action == "start" else load.follow())


async def from_executor(
    context: Context, job: LoadJob, source: Source, bookkeeping: Bookkeeping | None = None
) -> Result:
    """Loads a source that only the executor can read, such as a workbook."""

    async def locate(
        layout: ColumnLayout, folder: Path, sessions: LoadSessions
    ) -> driver_source.DriverSource:
        return await driver_source.from_executor(source, layout, folder)

    note_source_columns(context, source.columns)
    return await SparkLoad(context, job, bookkeeping).start(locate)


async def in_turn(
    context: Context, job: SyncJob, read: Callable[[PriorState | None], Awaitable[Source]]
) -> Result:
    """The same, for a source that is read once the load has its turn at the target."""

    async def locate(
        layout: ColumnLayout, folder: Path, sessions: LoadSessions
    ) -> driver_source.DriverSource:
        source = await read(await sessions.take_turn(job))
        note_source_columns(context, source.columns)
        return await driver_source.from_executor(source, layout, folder)

    return await SparkLoad(context, job).start(locate)


async def sample_hive(context: Context, job: SyncJob) -> Result:
    """The first rows of a Hive source or, with neither `table` nor `sql`, a connection test."""
    is_test = job.source.table is None and job.source.sql is None
    source = {} if is_test else from_hive(context, job, None).source
    payload = {"source": source, "target": {"sample": context.work.probe_rows + 1}}

    async def prepare(folder: Path) -> Application:
        return await application_for(context, job, folder, payload)

    report = driver_report(context, await launch_here(context, cluster_of(context, job), prepare))
    if is_test:
        count = report["databases"]
        return Result(Output(value=f"a Hive metastore with {count:,} database{'s' * (count != 1)}"))
    table = TableWriter(context.work.probe_rows, context.masker)
    table.begin([(name, declared) for name, declared, _ in report["columns"]])
    readers = [cell_reader(result_kind(Kind[kind])) for *_, kind in report["columns"]]
    rows = (zip(readers, row, strict=True) for row in report["sample"])
    table.add([[None if text is None else read(text) for read, text in row] for row in rows])
    return Result(table=table.finish())
