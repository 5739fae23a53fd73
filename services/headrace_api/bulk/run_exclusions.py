"""Decides which of the chosen runs a bulk cancel or rerun leaves out, and why."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from headrace.runs.states import ENDED, State

Parents = Mapping[UUID, UUID | None]
"""The parent of each chosen run, and of each run above one."""


@dataclass(frozen=True, kw_only=True)
class Candidate:
    id: UUID
    workflow: str
    state: State
    plan_time: datetime
    input: str = "{}"
    cause: str = "schedule"
    is_trial: bool = False
    is_deleted: bool = False
    """Its workflow is."""
    is_replaced: bool = False
    """Its parent has tried its job again, maybe with other input, or the same sealed anew."""
    is_commanded: bool = False
    """A command for it waits for a supervisor."""
    is_to_be_rerun: bool = False
    """Its rerun waits for a supervisor, so a cancel can still follow it."""
    other_state: State | None = None
    """That of another run of the same work, if one is under way or has succeeded since."""

    @property
    def work(self) -> object:
        """Each event is work of its own, even in the same second as another."""
        return self.id if self.cause == "event" else (self.workflow, self.plan_time, self.input)


def left_out_of_cancel(chosen: Sequence[Candidate], parents: Parents) -> dict[UUID, str]:
    left_out = {}
    for run in chosen:
        if run.is_to_be_rerun:
            continue
        if run.state in (State.SUCCEEDED, State.FAILED):
            left_out[run.id] = f"it has {run.state} already"
        elif run.state in (State.CANCELLING, State.CANCELLED):
            left_out[run.id] = "it is cancelled already"
        elif run.cause == "start":
            left_out[run.id] = "it is continuous; stop its workflow or container"
    # Cancelled first, a sub-workflow's run would fail its parent's job, which might be retried.
    cancelled = {run.id for run in chosen} - left_out.keys()
    return left_out | {
        run: "it is cancelled with the run that started it"
        for run in cancelled
        if cancelled.intersection(ancestors(run, parents))
    }


def left_out_of_rerun(
    chosen: Sequence[Candidate], parents: Parents, *, every_job: bool
) -> dict[UUID, str]:
    left_out = {run.id: why for run in chosen if (why := not_to_rerun(run, every_job))}
    ids, obstructed = {run.id for run in chosen}, set(left_out)
    for run in chosen:
        if run.id not in left_out and (above := ids.intersection(ancestors(run.id, parents))):
            left_out[run.id] = (
                "the run that started it is left out"
                if above & obstructed
                else "the run that started it is chosen too, and a rerun starts a new one"
            )
    taken = set()
    for run in sorted(chosen, key=lambda each: each.id, reverse=True):
        if run.id not in left_out:
            if run.work in taken:
                left_out[run.id] = "a newer run of its plan time is chosen too"
            taken.add(run.work)
    return left_out


def not_to_rerun(run: Candidate, every_job: bool) -> str | None:
    obstacles = {
        "it has not ended": run.state not in ENDED,
        "another request for it waits for a supervisor": run.is_commanded,
        "it has succeeded": run.state is State.SUCCEEDED and not every_job,
        "it is continuous; start its workflow or container": run.cause == "start",
        "it only tried a draft, a script or some of the jobs": run.is_trial,
        "its workflow has been deleted": run.is_deleted,
        "the run that started it has started another in its place": run.is_replaced,
        "another run of its plan time has succeeded since": run.other_state is State.SUCCEEDED,
        "another run of its plan time is under way": run.other_state is not None,
    }
    return next((reason for reason, holds in obstacles.items() if holds), None)


def ancestors(run: UUID, parents: Parents) -> Iterator[UUID]:
    while parent := parents.get(run):
        yield (run := parent)
