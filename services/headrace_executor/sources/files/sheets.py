"""Reads a source's CSV files and workbooks, with the reader that `excel` has."""

from contextlib import AbstractAsyncContextManager

from headrace.definitions.jobs.sync import SyncJob
from headrace_executor.rows.file_reader import FileReader
from headrace_executor.runtime.context import Context
from headrace_executor.sheets.source import open_sheets, options_of


def open_reader(context: Context, job: SyncJob) -> AbstractAsyncContextManager[FileReader]:
    return open_sheets(context, options_of(context, job, job.source, "source.sheet"))
