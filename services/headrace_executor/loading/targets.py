"""Opens a load's target, whatever its kind."""

import contextlib
from collections.abc import AsyncIterator

from headrace.definitions.jobs.load import LoadJob
from headrace.sqltext.dialects import dialect_of
from headrace_executor.rows.target import Target
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.lazy_import import imported

TARGETS = {
    "file": ("headrace_executor.loading.file_targets.target", "open_files"),
    "table": ("headrace_executor.loading.to_database.database_target", "open_table"),
    "clickhouse": ("headrace_executor.loading.to_database.clickhouse_target", "open_clickhouse"),
}
"""By kind: an asynchronous context manager that takes the context and the job."""


def kind_of_target(context: Context, job: LoadJob) -> str:
    """A table of a database that has no transactions is a kind of its own."""
    name = job.target.connection
    dialect = dialect_of(context.connection(name).url) if name else None
    return dialect.name if dialect and dialect.loads_by_swap else job.target.kind


@contextlib.asynccontextmanager
async def open_target(context: Context, job: LoadJob) -> AsyncIterator[Target]:
    """`job` is as it was written."""
    opening = await imported(*TARGETS[kind_of_target(context, job)])
    async with opening(context, job) as target:
        yield target
