"""The items of a job that finds them itself, in an attempt of its own, as `tables` does."""

from headrace.runs.events import Listing
from headrace.runs.run import WHOLE, JobRecord, Run
from headrace.runs.states import State

GONE = "the job no longer finds it"


def earlier_count(record: JobRecord) -> int:
    """How many items the job has, or had before a rerun that keeps those which succeeded."""
    return record.items or int(record.value or 0)


def add_items(run: Run, record: JobRecord, listing: Listing) -> JobRecord:
    """An item that is kept from before a rerun keeps its index, and so its attempts."""
    earlier = [run.get(record.job, index) for index in range(earlier_count(record))]
    values = list(dict.fromkeys([*(item.value or "" for item in earlier), *listing.values]))
    record = run.change(record, state=State.RUNNING, items=len(values), value=None)
    found, in_turn = (
        set(listing.values),
        set(listing.values[len(listing.values) - listing.in_turn :]),
    )
    is_first = True
    for index, value in enumerate(values):
        item = run.get(record.job, index)
        if index < len(earlier) and (item.state is State.SUCCEEDED or item.mark is State.SKIPPED):
            continue
        item = JobRecord(item.job, index, attempts=item.attempts, pool=record.pool, value=value)
        if value not in found:
            run.change(item, state=State.SKIPPED, reason=GONE)
            continue
        run.change(item, ready=is_first or value not in in_turn, outside=True)
        is_first &= value not in in_turn
    return record


def waits_for_its_turn(record: JobRecord) -> bool:
    return record.item != WHOLE and record.state is State.WAITING and not record.ready


def pass_turn(run: Run, ended: JobRecord) -> None:
    """Makes the next open item ready, if it has waited for this one."""
    job = run.get(ended.job)
    later = (run.get(job.job, index) for index in range(ended.item + 1, job.items or 0))
    item = next((each for each in later if not each.ended), None)
    if item and waits_for_its_turn(item):
        run.change(item, ready=True)
