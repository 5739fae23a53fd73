"""Uploads the frame that a job has returned, and makes the table that stands for it in the run."""

import os
import shutil
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from headrace.results.models import Output
from headrace.results.packs import LARGEST_KEPT
from headrace_executor.errors import JobError
from headrace_executor.frames.spare_copies import set_aside
from headrace_executor.output.tables import TableWriter
from headrace_executor.parquet.reading import ParquetFile, open_duckdb
from headrace_executor.runtime.attempt_files import in_thread
from headrace_executor.runtime.context import Context, Result
from headrace_executor.runtime.job_files import FOLDER, chunks_of, created, opened_file
from headrace_executor.waits import run_together

PREVIEW_ROWS = 1000
PREVIEW_BYTES = 1024 * 1024
NAME = "frame.parquet"


async def keep_frame(context: Context, folder: Path, path: str) -> Result:
    """`path` is a Parquet file in the job's folder. The job's output is the number of its rows."""
    with opened_file(folder, path) as file:
        size = os.fstat(file.fileno()).st_size
    if size > LARGEST_KEPT:
        limit = f"the limit is {LARGEST_KEPT >> 30} GiB"
        raise JobError(f"its frame has {size:,} bytes as Parquet, and {limit}")
    table = TableWriter(PREVIEW_ROWS, context.masker, PREVIEW_BYTES)
    upload = context.attempt_files.put("frame", size, partial(chunks_of, folder, path, size))
    await run_together(upload, preview(context, folder, path, table))
    set_aside(context.machine.processes, context.attempt_files.attempt, folder, path)
    context.submit_log.say(f"Kept its frame: {table.total_rows:,} rows, {size:,} bytes.")
    return Result(Output(value=table.total_rows), table.finish())


async def preview(context: Context, folder: Path, path: str, table: TableWriter) -> None:
    async with open_duckdb(context) as session:
        await in_thread(share, context, folder, path, session.folder)
        frame = ParquetFile(session, context.machine.processes.user, "its frame")
        await frame.open(session.folder / NAME)
        await frame.fill(table)
    table.total_rows = frame.count
    table.truncated |= not frame.is_exact


def share(context: Context, folder: Path, path: str, other: Path) -> None:
    """Gives another job's folder the same file, without copying it if they are on one disk."""
    user = context.machine.processes.user
    with opened_file(folder, path) as file, ExitStack() as held:
        held.callback(os.close, target := os.open(other, FOLDER))
        try:
            user.make_owner(file.fileno())
            os.link(f"/proc/self/fd/{file.fileno()}", NAME, dst_dir_fd=target)
        except OSError:
            with created(user, other, NAME) as copy:
                shutil.copyfileobj(file, copy)
