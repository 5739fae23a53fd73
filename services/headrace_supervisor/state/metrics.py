"""Counts what has ended, once it is committed."""

from prometheus_client import Counter

from headrace.runs.states import State
from headrace.service.metrics import pool_labels
from headrace_supervisor.state.step import Step

RUNS = Counter("headrace_runs_ended", "Runs that have ended.", ["state"])
ATTEMPTS = Counter(
    "headrace_attempts_ended",
    "Attempts that have ended: succeeded, cancelled, or the kind of failure.",
    ["pool", "type", "outcome"],
)


class Tally:
    def __init__(self) -> None:
        self._pool = pool_labels()
        for state in (State.SUCCEEDED, State.FAILED, State.CANCELLED):
            RUNS.labels(state)  # a rate misses the first step of a series that was not there

    def count(self, step: Step) -> None:
        for state in step.ended_runs:
            RUNS.labels(state).inc()
        for pool, job_type, outcome in step.ended_attempts:
            ATTEMPTS.labels(self._pool(pool), job_type, outcome).inc()
