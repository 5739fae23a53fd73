"""What cancel, rerun and mark do to a run. Each refuses before it changes anything."""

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
        chosen = {job.job for job in run.jobs() if job.state in UNSUCCESSFUL}
    else:
        chosen = set(run.plan.jobs if command.jobs == "all" else command.jobs)
    if not chosen:
        raise Refused('no job has failed; name the jobs to rerun, or "all"')
    downstream = reachable(run.plan.dependants, chosen)
    names = chosen | downstream if command.downstream else chosen
    for job in run.jobs():
        if job.job in names and not job.ended and (job.state is not State.WAITING or job.ready):
            raise Refused(f'job "{job.job}" has not ended; wait for it, or cancel the run')
    # A list is worked out again if the jobs that it came from run again.
    resumed = chosen - downstream if command.jobs == "failed" else set()
    resumed = {name for name in resumed if resume_items(run, name)}
    reopen(run, names - resumed)


def resume_items(run: Run, name: str) -> bool:
    """Make only the unsuccessful items of a `for_each` job ready again, if it has any."""
    items = [item for item in run.items(name) if item.state in UNSUCCESSFUL]
    if not items or run.plan.jobs[name].for_each is None:
        return False
    for item in items:
        run.change(item, state=State.WAITING, reason=None, ready=True, tries=0)
    run.change(run.get(name), state=State.RUNNING, reason=None, mark=None)
    return True


def reopen(run: Run, names: set[str]) -> None:
    ordered = [name for name in run.plan.jobs if name in names]
    for name in ordered:
        run.change(afresh(run.get(name)))
    if run.state in ENDED and run.open_jobs:
        run.state, run.reason = State.WAITING, None  # it needs its turn again
    consider(run, ordered)


def require_steerable(run: Run, names: list[str]) -> None:
    if run.state is State.CANCELLING:
        raise Refused("the run is being cancelled; try again when it has ended")
    for name in names:
        if name not in run.plan.jobs:
            raise Refused(f'the run has no job "{name}"')
