"""Opens a load's target, whatever its kind."""

import contextlib
from collections.abc import AsyncIterator

from headrace.definitions.jobs.load import LoadJob
from headrace_executor.rows.target import Target
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.lazy_import import imported

TARGETS = {
    "file": ("headrace_executor.loading.file_targets.target", "open_files"),
    "table": ("headrace_executor.loading.database_target", "open_table"),
}
"""By kind: an asynchronous context manager that takes the context and the job."""


@contextlib.asynccontextmanager
async def open_target(context: Context, job: LoadJob) -> AsyncIterator[Target]:
    """`job` is as it was written."""
    opening = await imported(*TARGETS[job.target.kind])
    async with opening(context, job) as target:
        yield target
