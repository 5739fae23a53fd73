"""Finishes or undoes the commit of a file target whose attempt was interrupted."""

import asyncio

from headrace.broker.messages import Outcome
from headrace.definitions.jobs.excel import ExcelJob
from headrace.definitions.jobs.sync import SyncJob
from headrace.runs.states import Committed
from headrace_executor.errors import JobError
from headrace_executor.loading.file_targets.destination import Destination, destination_of
from headrace_executor.loading.file_targets.part_names import is_outdated
from headrace_executor.loading.file_targets.publishing import Decision, Publication
from headrace_executor.places.opening import open_place
from headrace_executor.places.place import Place
from headrace_executor.runtime.context import Context

PATIENCE_TO_DISCARD = 60.0

Answer = tuple[Committed, str | None]
"""With `maybe`, why it cannot be known."""


async def settle(context: Context) -> Outcome:
    """`maybe` is for ever. JobError says why it cannot be known yet."""
    work = context.work
    assert work.commit is not None
    job = context.job(ExcelJob) if work.job["type"] == "excel" else context.job(SyncJob)
    destination, decision = destination_of(context, job.target), Decision.of(work.commit.proof)
    answer: Answer = Committed.NO, None
    if decision is None:
        await discard(context, destination, work.supersedes[0])
    elif decision.destination != destination.digest:
        answer = Committed.MAYBE, "its target now gives another path"
    else:
        async with open_place(context, destination.path) as place:
            publication = Publication(place, destination, work.supersedes[0])
            complete = complete_set if decision.load else complete_file
            answer = await complete(place, destination, publication, decision)
    if answer[0] is Committed.YES:
        context.run_log.say(f"Another executor has completed the commit of {destination.path}")
    attempt = work.commit.attempt
    return Outcome(attempt=attempt, result="settled", committed=answer[0], error=answer[1])


async def discard(context: Context, destination: Destination, owner: str) -> None:
    """Nothing was published, whether or not the place can be reached."""
    try:
        async with (
            asyncio.timeout(PATIENCE_TO_DISCARD),
            open_place(context, destination.path) as place,
        ):
            await place.staging(destination.folder, owner).discard()
    except (JobError, TimeoutError) as error:
        why = str(error) or "no answer came"
        context.run_log.say(f"Hidden files .headrace-… may be left in {destination.folder}: {why}")


async def complete_file(
    place: Place, destination: Destination, publication: Publication, decision: Decision
) -> Answer:
    is_staged, there = await publication.staging.paths(), await destination.file(place)
    if is_staged and (there.version if there else "") == decision.replaces:
        await publication.publish_file(decision, replace=bool(there))
        return Committed.YES, None
    is_ours = await publication.is_ours(there, decision)
    await publication.staging.discard()
    if is_ours or is_staged:  # a file that another has written since then stays
        return Committed.YES if is_ours else Committed.NO, None
    return Committed.MAYBE, "its file is gone. A reader may have taken it, or a load replaced it"


async def complete_set(
    place: Place, destination: Destination, publication: Publication, decision: Decision
) -> Answer:
    assert decision.load
    staged, seen = await publication.staging.paths(), await destination.parts(place)
    published = {destination.folder + part.path for part in seen if part.load == decision.load}
    if is_outdated(decision.load, seen):
        await publication.staging.discard()
    elif (missing := decision.files - len(published.union(staged))) > 0:
        await publication.staging.publish(staged)  # and what they would replace stays
        why = f"{missing:,} of its {decision.files:,} files are gone. A reader may have taken them"
        return Committed.MAYBE, why
    else:
        await publication.publish_parts(decision, staged, seen)
    await publication.reconcile(decision)
    return Committed.YES, None
