"""Runs an `excel` job."""

from dataclasses import replace

from headrace.definitions.fields import Language
from headrace.definitions.jobs.excel import ExcelJob
from headrace_executor.loading.load_lineage import recorded
from headrace_executor.loading.sql_fragments import rendered
from headrace_executor.output.cells import reader_for
from headrace_executor.output.tables import TableWriter
from headrace_executor.places.file_fetcher import fetch_file
from headrace_executor.rows.columns import Kind
from headrace_executor.runtime.context import Context, Result
from headrace_executor.sheets.source import SheetFile, open_sheets, options_of
from headrace_executor.sources.any_target import load_from

TYPE_NAMES = {
    Kind.BOOLEAN: "bool",
    Kind.INTEGER: "int8",
    Kind.DECIMAL: "numeric",
    Kind.FLOAT: "float8",
    Kind.INSTANT: "timestamptz",
}


def first_rows(context: Context, source: SheetFile) -> Result:
    """A sample of the file, with the types that `create` would make in Postgres."""
    names = [TYPE_NAMES.get(c.type.kind, c.type.kind.name.lower()) for c in source.columns]
    table = TableWriter(context.work.probe_rows, context.masker)
    table.begin([(column.name, name) for column, name in zip(source.columns, names, strict=True)])
    columns = [
        [None if text is None else read(text) for text in cells]
        for read, cells in zip(map(reader_for, names), source.samples, strict=True)
    ]
    table.add([list(row) for row in zip(*columns, strict=True)])
    return Result(table.output, table.finish())


async def run(context: Context) -> Result:
    job, work = context.job(ExcelJob), context.work
    name = rendered(context, "file", job.file, Language.FILE)
    sample = work.probe_rows + 1 if work.probe else 0
    # Its files come from people, whose quotes in a header mean nothing.
    options = replace(options_of(context, job, job, "sheet"), exact=bool(job.exact))
    async with open_sheets(context, options) as reader:
        path = await fetch_file(context, name, reader.folder)
        source = await reader.open_only(path, name, sample)
        if work.probe:
            return first_rows(context, source)
        return await recorded(context, job, load_from(context, job, source))
