"""Lists a trigger's files, and says how they differ from those that it remembers."""

from datetime import UTC, datetime
from functools import reduce
from operator import xor
from typing import NamedTuple

from headrace.results.models import Output
from headrace.runs.errands import Arrival, Arrivals, FindArrivals, SeenMarks, mark_of
from headrace_executor.jobs.errands.listing import fitting, pages_in
from headrace_executor.places.opening import open_place
from headrace_executor.places.place import ListedFile
from headrace_executor.runtime.context import Context, Result

MOST_NEW = 1000
MOST_MARKS = 17_000  # of 20 bytes each
NO_TIME = datetime(1970, 1, 1, tzinfo=UTC)


class Difference(NamedTuple):
    arrivals: Arrivals
    """Without its `new`."""
    candidates: list[ListedFile]
    """They are new, unless they are still being written."""


async def run(context: Context) -> Result:
    errand, found = context.job(FindArrivals), Arrivals()
    async with open_place(context, errand.path) as place:
        files = {
            mark_of(file.path, file.version, time_of(file)): file
            async for page in pages_in(place, errand.path)
            for file in page
        }
        if reduce(xor, files, 0) != errand.checksum:
            found, candidates = compare(files, await context.seen_marks(), errand.old_before)
            unfinished = await place.being_written(candidates)
            found.new = [arrival_of(file) for file in candidates if file.path not in unfinished]
    return Result(Output(value=found.model_dump(mode="json")))


def compare(
    files: dict[int, ListedFile], seen: SeenMarks, old_before: datetime | None
) -> Difference:
    gone_before, old, new = set(seen.gone), list[int](), list[int]()
    limit = old_before and old_before.replace(microsecond=0)
    for mark in files.keys() - set(seen.present):
        is_old = mark in gone_before or (limit and time_of(files[mark]) < limit)
        (old if is_old else new).append(mark)
    gone = [mark for mark in seen.present if mark not in files]
    in_order = sorted((files[mark] for mark in new), key=lambda file: (time_of(file), file.path))
    candidates = fitting(in_order[:MOST_NEW])
    arrivals = Arrivals(
        old=old[:MOST_MARKS],
        gone=gone[: max(MOST_MARKS - len(old), 0)],
        has_more_new=len(candidates) < len(new),
        has_more_marks=len(old) + len(gone) > MOST_MARKS,
        pending=reduce(xor, new, 0),
    )
    return Difference(arrivals, candidates)


def time_of(file: ListedFile) -> datetime:
    """In whole seconds, since S3 gives the rest in a listing and not for one file."""
    return (file.modified or NO_TIME).replace(microsecond=0)


def arrival_of(file: ListedFile) -> Arrival:
    return Arrival(path=file.path, size=file.size, modified=time_of(file), version=file.version)
