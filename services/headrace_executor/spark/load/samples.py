"""Tests a Hive connection, and shows the first rows of a Hive source."""

from pathlib import Path

from headrace.definitions.jobs.sync import SyncJob
from headrace.results.models import Output
from headrace_executor.databases.generic.types import told_kind
from headrace_executor.output.cells import cell_reader
from headrace_executor.output.tables import TableWriter
from headrace_executor.rows.columns import Kind
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.application import Application
from headrace_executor.spark.launch import launch_here
from headrace_executor.spark.load.application import application_for, cluster_of, facts_of
from headrace_executor.spark.load.origins import from_hive


async def sample_hive(context: Context, job: SyncJob) -> Result:
    """A source with neither `table` nor `sql` asks for the test."""
    is_test = job.source.table is None and job.source.sql is None
    source = {} if is_test else from_hive(context, job, None).source
    payload = {"source": source, "target": {"sample": context.work.probe_rows + 1}}

    async def prepare(folder: Path) -> Application:
        return await application_for(context, job, folder, payload)

    facts = facts_of(context, await launch_here(context, cluster_of(context, job), prepare))
    if is_test:
        count = facts["databases"]
        return Result(Output(value=f"a Hive metastore with {count:,} database{'s' * (count != 1)}"))
    table = TableWriter(context.work.probe_rows, context.masker)
    table.begin([(name, declared) for name, declared, _ in facts["columns"]])
    readers = [cell_reader(told_kind(Kind[kind])) for *_, kind in facts["columns"]]
    rows = (zip(readers, row, strict=True) for row in facts["sample"])
    table.add([[None if text is None else read(text) for read, text in row] for row in rows])
    return Result(table=table.finish())
