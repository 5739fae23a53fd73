"""Takes what a script that has succeeded leaves behind."""

from pathlib import Path

from headrace.definitions.jobs.job import ProcessJob
from headrace_executor.runtime.context import Context, Result
from headrace_executor.scripts.script_output import ScriptOutput


async def collect(context: Context, job: ProcessJob, folder: Path, output: ScriptOutput) -> Result:
    """The job may have put a link anywhere in `folder`, or in its place: follow none."""
    return Result(output.returned())
