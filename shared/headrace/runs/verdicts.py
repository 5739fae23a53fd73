"""How did an attempt end, given what its executor said and whether it was asked to stop?"""

from dataclasses import replace
from datetime import timedelta

from headrace.definitions.fields import format_duration
from headrace.runs.events import ChildEnded, Verdict
from headrace.runs.states import Committed, Failure, State, Stop

MAYBE = "it may have committed"
CHECK_FIRST = "Check the database, and then mark the job as succeeded or rerun it"
NOT_RETRIED = "It is not retried, since that would repeat what it has committed"


def verdict_on(
    result: str, error: str | None, stop: Stop | None, timeout: timedelta | None
) -> Verdict:
    """An attempt that ended by itself keeps its result, even if a stop was on its way."""
    if result == "succeeded":
        return Verdict(State.SUCCEEDED)
    if result == "failed":
        return Verdict(State.FAILED, Failure.ERROR, error)
    if stop is None:
        return Verdict(State.FAILED, Failure.LOST, error or "its executor gave it up")
    doubt = f"the stop is unconfirmed: {error}" if result == "lost" else error
    if stop is Stop.CANCEL:
        return Verdict(State.CANCELLED, None, doubt if result == "lost" else None)
    overrun = f"timed out after {format_duration(timeout or timedelta())}"
    return Verdict(State.FAILED, Failure.TIMEOUT, f"{overrun}; {doubt}" if doubt else overrun)


def with_commits(verdict: Verdict, *, has_retries: bool) -> Verdict:
    """What has committed, or may have, is never tried again by itself."""
    committed = verdict.committed
    if committed in (None, Committed.NO) or verdict.state is State.SUCCEEDED:
        return verdict
    error = verdict.error and verdict.error.rstrip(".")
    if committed is Committed.MAYBE:
        if MAYBE not in (error or ""):  # as that of a child run does
            error = f"{MAYBE}{f': {error}' if error else ''}. {CHECK_FIRST}"
    elif verdict.state is State.CANCELLED:
        error = "; ".join(filter(None, (error, "what it had committed stays")))
    else:
        error = f"{error}. {NOT_RETRIED}" if has_retries and not verdict.final else verdict.error
    return replace(verdict, error=error, final=True)


def verdict_on_child(child: ChildEnded, stop: Stop | None, timeout: timedelta | None) -> Verdict:
    if child.state is State.SUCCEEDED:
        return Verdict(State.SUCCEEDED)
    if child.state is State.FAILED:
        return Verdict(State.FAILED, Failure.ERROR, f"run {child.run} failed: {child.reason}")
    if stop:
        return verdict_on("stopped", None, stop, timeout)
    # Someone cancelled that run on purpose, so it is not started again.
    return Verdict(State.FAILED, Failure.ERROR, f"run {child.run}: {child.reason}", final=True)
