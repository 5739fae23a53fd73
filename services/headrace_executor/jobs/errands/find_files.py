"""Looks once for the files that a `wait` job waits for."""

from headrace.results.models import Output
from headrace.runs.errands import FindFiles, FoundFiles
from headrace_executor.jobs.errands.listing import fitting, pages_in
from headrace_executor.places.opening import open_place
from headrace_executor.runtime.context import Context, Result


async def run(context: Context) -> Result:
    errand = context.job(FindFiles)
    async with open_place(context, errand.path) as place:
        files = sorted([file async for page in pages_in(place, errand.path) for file in page])
        first = fitting(files)
        unfinished = await place.being_written(first)
    found = FoundFiles(
        # The jobs after it would otherwise miss a file, or read half of it.
        paths=[] if unfinished else [file.path for file in first],
        is_cut=len(first) < len(files),
        unfinished=len(unfinished),
    )
    return Result(Output(value=found.model_dump()))
