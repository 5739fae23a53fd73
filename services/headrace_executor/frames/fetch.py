"""Reads the whole table of a job upstream, whether that is a frame or a query's."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import IO

from headrace_executor.databases.child.session import ChildSession
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.errors import JobError
from headrace_executor.frames.python_rows import pickled_rows
from headrace_executor.frames.query_table import QueryTable
from headrace_executor.frames.spare_copies import take_spare
from headrace_executor.parquet.reading import ParquetFile, open_duckdb
from headrace_executor.parquet.writing import write_parquet
from headrace_executor.runtime.attempt_files import in_thread
from headrace_executor.runtime.context import Context
from headrace_executor.runtime.job_files import created, opened_file

NAME = "table.parquet"


def title_of(job: str, item: int | None = None) -> str:
    return "the table of " + ("" if item is None else f"item {item} of ") + f'job "{job}"'


async def fetch_tables(context: Context, job: str, folder: Path, stem: str) -> list[str]:
    """Writes it into a job's folder as Parquet, a file for each item, and gives the paths.

    Beside a query's file are its rows, for a job that has nothing to read Parquet with.
    """
    count, paths = await context.attempt_files.count_items(job), []
    user = context.machine.processes.user
    async with AsyncExitStack() as held:
        session: ChildSession | None = None
        for item in [None] if count is None else range(count):
            paths.append(f"{stem}-{item or 0}.parquet")
            if table := await fetch(context, job, item, folder, paths[-1]):
                session = session or await held.enter_async_context(open_duckdb(context))
                with created(user, folder, paths[-1], replace=True) as file:
                    await convert(session, table, file, title_of(job, item))
                rows = await asyncio.to_thread(pickled_rows, table)
                with created(user, folder, f"{paths[-1]}.rows", replace=True) as file:
                    await asyncio.to_thread(file.write, rows)
    return paths


async def fetch(
    context: Context, job: str, item: int | None, folder: Path, path: str
) -> QueryTable | None:
    """None for a frame, which is then at the path."""
    processes = context.machine.processes
    find = partial(take_spare, processes, folder, path)
    with created(processes.user, folder, path, replace=True) as file:
        data = await context.attempt_files.read_table(job, item, file, find)
    return await asyncio.to_thread(QueryTable, data, title_of(job, item)) if data else None


async def convert(session: ChildSession, table: QueryTable, file: IO[bytes], title: str) -> None:
    if not table.columns:
        raise JobError(f"{title} has no columns: its last statement gave no rows")
    rows = await asyncio.to_thread(lambda: list(table.texts(range(len(table.columns)))))
    try:
        await write_parquet(session, table.columns, rows, session.folder / NAME)
    except (JobError, DatabaseError) as error:
        raise JobError(f"{title} cannot be passed on: {error}") from None
    with opened_file(session.folder, NAME) as converted:
        await in_thread(shutil.copyfileobj, converted, file)


@asynccontextmanager
async def open_table(context: Context, job: str) -> AsyncIterator[ParquetFile | QueryTable]:
    """As the source of a load."""
    processes, title = context.machine.processes, title_of(job)
    async with AsyncExitStack() as held:
        folder = await held.enter_async_context(processes.work_folders.for_job(NAME, None))
        table: ParquetFile | QueryTable | None = await fetch(context, job, None, folder, NAME)
        if table is None:
            session = await held.enter_async_context(open_duckdb(context))
            table = ParquetFile(session, processes.user, title)
            await table.open((folder / NAME).rename(session.folder / NAME))
        context.submit_log.say(f"Reading {title}: {table.count:,} rows.")
        yield table
