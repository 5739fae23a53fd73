"""Takes what a script that has succeeded leaves behind."""

import json
import os
from pathlib import Path

from headrace.definitions.jobs.job import ProcessJob
from headrace.definitions.jobs.python import PythonJob
from headrace.results.models import LARGEST_OUTPUT
from headrace_executor.errors import JobError
from headrace_executor.output.results import bounded_output, text_output
from headrace_executor.runtime.context import Context, Result
from headrace_executor.runtime.job_files import opened_file
from headrace_executor.runtime.lazy_import import imported
from headrace_executor.scripts.call import FRAME, OUTPUT
from headrace_executor.scripts.script_output import ScriptOutput


async def collect(context: Context, job: ProcessJob, folder: Path, output: ScriptOutput) -> Result:
    """The job may have put a link anywhere in `folder`, or in its place: follow none."""
    if not (isinstance(job, PythonJob) and job.call):
        return Result(output.returned())
    if os.path.lexists(folder / FRAME):
        keep_frame = await imported("headrace_executor.frames.keep", "keep_frame")
        result: Result = await keep_frame(context, folder, FRAME)
        return result
    if not os.path.lexists(folder / OUTPUT):
        raise JobError(f"the process ended before {job.call} returned, as by os._exit(0)")
    with opened_file(folder, OUTPUT) as file:
        return returned(context, file.read(LARGEST_OUTPUT + 1))


def returned(context: Context, data: bytes) -> Result:
    masker = context.masker
    if len(data) > LARGEST_OUTPUT:
        limit = f"more than {LARGEST_OUTPUT >> 10} KiB as JSON"
        context.submit_log.say(f"Its result has {limit}, so no job can read it. Return a frame.")
        return Result(text_output(data, masker, whole=False))
    value = json.loads(data)
    shown = masker.data(value) if masker.longest else value
    return Result(bounded_output(shown, masked=shown != value))
