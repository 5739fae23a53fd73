"""Fills a script job's working folder."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from headrace.definitions.jobs.job import ProcessJob
from headrace_executor.artifacts.fetch import fetch_artifacts
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.file_fetcher import fetch_files
from headrace_executor.runtime.job_files import created
from headrace_executor.scripts.launch import Launch


def working_folder(context: Context, launch: Launch) -> AbstractAsyncContextManager[Path]:
    """A folder of the jobs' user on this machine, with the files of the job's snapshot."""
    return context.machine.processes.work_folders.for_job(launch.file, None)


def has_inputs(context: Context, job: ProcessJob) -> bool:
    """Whether its folder holds more than its script."""
    return bool(job.files) or context.work.has_upstream_artifacts


async def prepare(context: Context, job: ProcessJob, launch: Launch, folder: Path) -> None:
    await fetch_artifacts(context, folder)
    if job.files:
        await fetch_files(context, job.files, folder)
    for path, text in launch.texts.items():
        with created(context.machine.processes.user, folder, path, replace=True) as file:
            file.write(text.encode())
