"""The errors by which a runner says that its job has failed."""


class JobError(Exception):
    """Its text becomes the attempt's error, masked and cut. Put the cause first."""


class JobLost(JobError):
    """The job's work runs on another machine, and its outcome cannot be known."""


class CommitRefused(JobError):
    """The target itself has answered a commit with an error."""


class Deferred(JobError):
    """The job's container did not answer. Nothing has run, so the job may wait for another."""


class TryLater(JobError):
    """A server has asked that no retry come for this many seconds."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds
