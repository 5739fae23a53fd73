"""A place's definite answers. After any other JobError, a change may or may not have happened."""

from headrace_executor.errors import JobError


class Refused(JobError):
    """The place has answered, and has not done it."""


class NoSuchFile(Refused):
    pass


class NoSuchFolder(Refused):
    """Only SFTP has folders that can be missing."""


class AlreadyThere(Refused):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} exists already")


class FileChanged(JobError):
    def __init__(self, path: str, how: str = "changed") -> None:
        super().__init__(f"{path} {how} while the job was reading. Run the job again")
