"""The states of runs, jobs and attempts."""

from enum import StrEnum


class State(StrEnum):
    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    RETRYING = "retrying"
    CANCELLING = "cancelling"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"


class Failure(StrEnum):
    ERROR = "error"
    TIMEOUT = "timeout"
    LOST = "lost"
    CHECK = "check"


class Stop(StrEnum):
    """Why an attempt has been asked to stop."""

    CANCEL = "cancel"
    TIMEOUT = "timeout"


class Committed(StrEnum):
    """What an attempt has left in its database."""

    YES = "yes"
    NO = "no"
    PARTLY = "partly"
    MAYBE = "maybe"


ENDED = frozenset({State.SUCCEEDED, State.FAILED, State.SKIPPED, State.CANCELLED})
HIDDEN_RUN = "probe"
"""The cause of a connection test, a sample or an errand. Users never see such a run."""
ERRAND_RUN = "errand"
"""The workflow of a hidden run that does an errand for a watch."""
PRIORITIES = {"low": -1, "normal": 0, "high": 1}
