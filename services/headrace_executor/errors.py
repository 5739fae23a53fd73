"""The errors by which a runner says that its job has failed."""


class JobError(Exception):
    """Its text becomes the attempt's error, masked and cut. Put the cause first."""


class JobLost(JobError):
    """The job's work runs on another machine, and its outcome cannot be known."""


class CommitRefused(JobError):
    """The target itself has answered a commit with an error."""


class CheckFailed(JobError):
    """A check of a table has failed. The job is not retried, and the bad rows are its result."""

    def __init__(self, message: str, bad_rows: int | None, sample: bytes | None) -> None:
        super().__init__(message)
        self.bad_rows = bad_rows
        self.sample = sample
        """A Table as JSON."""


class Deferred(JobError):
    """The job's container did not answer. Nothing has run, so the job may wait for another."""


class TryLater(JobError):
    """A server has asked that no retry come for this many seconds."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds
