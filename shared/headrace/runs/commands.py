"""What cancel, rerun and mark do to a run. Each refuses before it changes anything."""

from collections.abc import Container

from headrace.runs.events import Cancel, Mark, Refused, Rerun
from headrace.runs.plan import reachable
from headrace.runs.progress import afresh, consider, end
from headrace.runs.run import Record, Run
from headrace.runs.states import ENDED, State

UNSUCCESSFUL = (State.FAILED, State.CANCELLED)


def cancel(run: Run, command: Cancel) -> None:
    if run.state in (State.SUCCEEDED, State.FAILED):
        raise Refused(f"the run has already {run.state}")
    if run.state in (State.CANCELLING, State.CANCELLED):
        return
    run.state, run.reason = State.CANCELLING, f"cancelled by {command.by}"
    for job in run.jobs():
        if not job.ended:
            stop(run, job, run.reason)


def stop(run: Run, record: Record, reason: str) -> None:
    """End a job now if nothing of it is in flight, else once that has stopped."""
    if record.state is State.CANCELLING:
        return
    if record.in_flight:
        run.changes.stops.append(run.change(record, state=State.CANCELLING, reason=reason))
    elif record.state is State.RUNNING:
        run.change(record, state=State.CANCELLING, reason=reason)
        for item in run.items(record.job):
            if not item.ended:
                stop(run, item, reason)
    else:
        end(run, record, record.mark or State.CANCELLED, reason)


def mark(run: Run, command: Mark) -> None:
    require_steerable(run, [command.job])
    state = State(command.state)
    reason = f"marked {state} by {command.by}" + (f": {command.note}" if command.note else "")
    record = run.change(run.get(command.job), mark=state, reason=reason)
    if not record.ended:
        stop(run, record, reason)
        return
    skipped = {job.job for job in run.jobs() if job.state is State.SKIPPED and not job.mark}
    edges = {
        name: [after for after in run.plan.dependants[name] if after in skipped]
        for name in (command.job, *skipped)
    }
    run.change(record, state=state, blocked_by=None)
    reopen(run, reachable(edges, [command.job]))


def rerun(run: Run, command: Rerun) -> None:
    require_steerable(run, command.jobs if isinstance(command.jobs, list) else [])
    if command.jobs == "failed":
        chosen = undone(run)
    else:
        chosen = set(run.plan.jobs if command.jobs == "all" else command.jobs)
    if not chosen and not (command.pinned and run.state is State.FAILED):
        raise Refused('no job has failed; name the jobs to rerun, or "all"')
    downstream = reachable(run.plan.dependants, chosen)
    names = chosen | downstream if command.downstream else chosen
    for job in run.jobs():
        if job.job in names and not job.ended and (job.state is not State.WAITING or job.ready):
            raise Refused(f'job "{job.job}" has not ended; wait for it, or cancel the run')
    # All of a job's items run again if the jobs before it do.
    first = chosen - downstream if command.jobs == "failed" else set()
    reopen(run, names, resumed={name for name in first if has_items_left(run, name)})


def undone(run: Run) -> set[str]:
    """The unsuccessful jobs, and those skipped for a failure that no longer comes before them."""
    failed = {job.job for job in run.jobs() if job.state in UNSUCCESSFUL}
    blocked = {job.job for job in run.jobs() if job.blocked_by}
    return failed | (blocked - reachable(run.plan.dependants, failed))


def has_items_left(run: Run, name: str) -> bool:
    looped = run.plan.jobs[name].for_each is not None
    return looped and any(item.state in UNSUCCESSFUL for item in run.items(name))


def reopen(run: Run, names: set[str], resumed: Container[str] = ()) -> None:
    """A job that is resumed keeps its items, so that those which succeeded need not run again."""
    ordered = [name for name in run.plan.jobs if name in names]
    for record in map(run.get, ordered):
        run.change(afresh(record), items=record.items if record.job in resumed else None)
    if run.state in ENDED and run.open_jobs:
        run.state, run.reason = State.WAITING, None  # it needs its turn again
    consider(run, ordered)


def require_steerable(run: Run, names: list[str]) -> None:
    if run.state is State.CANCELLING:
        raise Refused("the run is being cancelled; try again when it has ended")
    for name in names:
        if name not in run.plan.jobs:
            raise Refused(f'the run has no job "{name}"')
