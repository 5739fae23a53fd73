"""How a runner says that its job has failed."""


class JobError(Exception):
    """Its text is the attempt's error: the cause first. It is masked and bounded afterwards."""


class JobLost(JobError):
    """Its work lives elsewhere, and what became of it cannot be known."""


class CommitRefused(JobError):
    """The target itself has answered a commit with an error."""


class Deferred(JobError):
    """Its container did not answer. Nothing has been done, so it may wait for another."""


class TryLater(JobError):
    """Its server has said for how many seconds no retry is to come."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds
