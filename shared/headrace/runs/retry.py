"""When a failed attempt is retried, and when submitted work is next polled."""

import math
from datetime import timedelta

from headrace.definitions.fields import LONGEST_DURATION
from headrace.definitions.jobs.job import Retry
from headrace.runs.events import Verdict
from headrace.runs.states import Failure, State

FIRST_POLL = timedelta(seconds=1)
SLOWEST_POLL = timedelta(seconds=30)
LONGEST_ASKED_WAIT = timedelta(days=1)


def has_retries_left(policy: Retry | None, tries: int) -> bool:
    return policy is not None and tries <= policy.max


def retry_after(policy: Retry | None, tries: int, verdict: Verdict) -> timedelta | None:
    if policy is None or not has_retries_left(policy, tries):
        return None
    if (
        verdict.state is not State.FAILED
        or verdict.final
        or verdict.asked_wait > LONGEST_ASKED_WAIT
    ):
        return None
    if verdict.failure is Failure.TIMEOUT and not policy.on_timeout:
        return None
    longest = LONGEST_DURATION if policy.max_interval is None else policy.max_interval
    growth = math.exp(min(math.log(policy.backoff) * (tries - 1), 100))  # a power could overflow
    seconds = min(policy.interval.total_seconds() * growth, longest.total_seconds())
    return max(timedelta(seconds=seconds), verdict.asked_wait)


def poll_after(interval: timedelta | None, elapsed: timedelta) -> timedelta:
    return interval or min(max(elapsed / 5, FIRST_POLL), SLOWEST_POLL)
