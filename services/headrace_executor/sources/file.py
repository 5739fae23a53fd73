"""Loads the files that a name, a pattern or a folder stands for."""

import contextlib
from functools import partial

from headrace.definitions.fields import Language
from headrace.definitions.file_patterns import FilePattern
from headrace.definitions.jobs.sync import SyncJob
from headrace.results.models import Output
from headrace_executor.errors import JobError
from headrace_executor.loading.once.new_files import load_once
from headrace_executor.loading.sql_fragments import rendered
from headrace_executor.places.opening import open_place, pattern_of
from headrace_executor.places.place import ListedFile, Place
from headrace_executor.rows.bookkeeping import Bookkeeping
from headrace_executor.rows.source import Source
from headrace_executor.runtime.context import Context, Result
from headrace_executor.sources.any_target import NothingToLoad, load_from, load_in_turn
from headrace_executor.sources.files.source import open_files
from headrace_executor.sources.no_rows import replace_with_nothing
from headrace_executor.sources.samples import sample_of

SAMPLED_FILES = 10
NAMED_FILES = 20


async def run(context: Context, job: SyncJob) -> Result:
    pattern = pattern_of(rendered(context, "source.file", job.source.file or "", Language.PATTERN))
    async with open_place(context, pattern.text) as place:
        if context.work.probe:
            files = await matching(place, pattern)
            async with open_files(context, job, place, files[:SAMPLED_FILES]) as source:
                return await sample_of(context, source)
        if job.source.once:
            load_new = partial(load_files, context, job, place)
            return await load_once(context, job, place, pattern, load_new)
        return await load_all(context, job, place, pattern)


async def matching(place: Place, pattern: FilePattern) -> list[ListedFile]:
    if not (files := await place.files(pattern, pin=True)):
        what = "there is no file" if pattern.is_one_file else "no file matches"
        raise JobError(f"{what} {pattern.text}")
    return files


async def load_all(context: Context, job: SyncJob, place: Place, pattern: FilePattern) -> Result:
    async def read(_: object) -> Source:
        name_files(context, files := await matching(place, pattern))
        source = await held.enter_async_context(open_files(context, job, place, files))
        if not source.columns:
            raise NothingToLoad
        return source

    with contextlib.suppress(NothingToLoad):
        async with contextlib.AsyncExitStack() as held:
            return await load_in_turn(context, job, read)
    return await load_nothing(context, job)


async def load_files(
    context: Context,
    job: SyncJob,
    place: Place,
    files: list[ListedFile],
    bookkeeping: Bookkeeping,
) -> Result:
    name_files(context, files)
    async with open_files(context, job, place, files) as source:
        if source.columns:
            return await load_from(context, job, source, bookkeeping)
    return await load_nothing(context, job)


def name_files(context: Context, files: list[ListedFile]) -> None:
    for file in files[:NAMED_FILES]:
        context.submit_log.say(f"Reading {file.path} ({file.size:,} bytes).")
    if more := files[NAMED_FILES:]:
        size = sum(file.size for file in more)
        context.submit_log.say(f"Reading {len(more):,} more ({size:,} bytes).")


async def load_nothing(context: Context, job: SyncJob) -> Result:
    if job.deletes:
        return await replace_with_nothing(context, job)
    context.run_log.say("Loaded nothing, since no file has any columns.")
    return Result(Output(value=0))
