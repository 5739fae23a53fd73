"""Replaces a target's rows with none, for a source that is too empty to have any columns."""

from headrace.definitions.jobs.load import NO_ROWS, LoadJob
from headrace_executor.errors import JobError
from headrace_executor.loading.load import load
from headrace_executor.loading.targets import open_target
from headrace_executor.rows.columns import Column
from headrace_executor.rows.file_reader import UNTYPED
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.runtime.context import Context, Result


class NoRows:
    advice = ""
    watermark = None

    def __init__(self, columns: list[Column]) -> None:
        self.columns = [Column(column.name, UNTYPED) for column in columns]

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        pass

    def place(self, row: int | None, pair: Pair | None) -> str:
        return ""


async def replace_with_nothing(context: Context, job: LoadJob) -> Result:
    """The table's own columns stand in for the source's."""
    if not job.allow_empty:
        raise JobError(NO_ROWS)
    if job.target.file:
        raise JobError("there are no rows to take the file's columns from")
    plain = {"columns": [], "target": job.target.model_copy(update={"create": False})}
    job = job.model_copy(update=plain)
    async with open_target(context, job) as target:
        with target.explaining_errors():
            await target.begin()
            source = NoRows(await target.columns_for([]))
        return await load(context, job, source, target)
