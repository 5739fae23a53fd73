"""How a database's refusal, or its silence, is told, whichever driver met it."""

from headrace_executor.errors import JobError

LOST = "the connection to the database was lost."
NO_HOST = "there is no such host"
REFUSED = "connection refused. Are the host and port right, and is the server running?"


class DatabaseError(JobError):
    def __init__(
        self, message: str, *, refused: bool = True, lines: int = 0, where: str | None = None
    ) -> None:
        super().__init__(message)
        self.refused = refused
        """The database itself said it, so the statement is known to have failed."""
        self.lines = lines
        """How many of the statement's lines come before the fault."""
        self.where = where
        """In which function or trigger it arose."""
