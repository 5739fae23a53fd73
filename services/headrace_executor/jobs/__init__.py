"""A runner for each job type: a module that ends with `async def run(context) -> Result`.

A runner raises JobError to fail. It is cancelled to stop, and lets the cancellation out only when
its work is gone. One that returns a handle is called again to poll or cancel (`context.action`).
"""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from headrace.broker.messages import Outcome
from headrace_executor.errors import JobError
from headrace_executor.jobs.errands import ERRANDS
from headrace_executor.runtime.job_outline import JobOutline
from headrace_executor.runtime.lazy_import import imported

if TYPE_CHECKING:
    from headrace.broker.messages import Work
    from headrace_executor.runtime.context import Context, Result

    Runner = Callable[[Context], Awaitable[Result | Outcome]]

TYPES = (
    "bash",
    "python",
    "sql",
    "query",
    "prql",
    "http",
    "sync",
    "excel",
    "notify",
    "spark_app",
    "spark_sql",
    "spark_container_sql",
    "dbt",
)
SETTLERS = {
    "database": "headrace_executor.databases.settlement",
    "file": "headrace_executor.loading.file_targets.settlement",
}
"""By the `kind` in a commit's proof: the module with `async def settle(context) -> Outcome`."""


async def runner_for(job: JobOutline) -> "Runner":
    """Loads a type's libraries at its first job, without holding up the others."""
    if job.type not in TYPES:
        raise JobError(f'this executor cannot run jobs of the type "{job.type}"')
    module = "pod" if job.place == "pod" else job.type
    if (errand := job.errand) and errand not in ERRANDS:
        raise JobError(f'this executor cannot do the errand "{errand}". Is it older than the api?')
    runner: Runner = await imported(ERRANDS[errand] if errand else f"{__name__}.{module}", "run")
    return runner


async def check_stated_writes(context: "Context", result: "Result | Outcome") -> None:
    """Once the work of a job with `writes` has succeeded. A pod's agent has done it already."""
    is_due = any(each.afterwards for each in context.work.checked_tables)
    is_over = not isinstance(result, Outcome) and result.handle is None
    if is_due and is_over and context.action != "cancel":
        await (await imported(f"{__name__}.stated_writes", "check_afterwards"))(context)


async def settler_for(work: "Work") -> "Runner":
    assert work.commit is not None
    if (kind := work.commit.proof.get("kind", "database")) not in SETTLERS:
        raise JobError(f'this executor cannot settle a commit of the kind "{kind}"')
    settler: Runner = await imported(SETTLERS[kind], "settle")
    return settler
