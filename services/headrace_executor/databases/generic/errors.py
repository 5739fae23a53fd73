"""How a database's refusal, or its silence, is told, whichever driver met it."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from headrace_executor.errors import JobError

LOST = "the connection to the database was lost."


class DatabaseError(JobError):
    def __init__(
        self,
        message: str,
        *,
        refused: bool = True,
        lines: int = 0,
        where: str | None = None,
        code: int | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        """MySQL's number for it."""
        self.refused = refused
        """The database itself said it, so the statement is known to have failed."""
        self.lines = lines
        """How many of the statement's lines come before the fault."""
        self.where = where
        """In which function or trigger it arose."""


class DatabaseFullError(JobError):
    """The server, the database or the user has no room for one more session."""


@contextmanager
def failing_as(failure: str) -> Iterator[None]:
    """Puts what could not be done in front of the database's own words."""
    try:
        yield
    except DatabaseError as error:
        raise JobError(f"{failure}: {error}") from None


def why_unreachable(error: BaseException, timeout: float, otherwise: str = "") -> str:
    """In the same words for every driver, if the cause is the network's."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, socket.gaierror):
            return "there is no such host"
        if isinstance(cause, ConnectionRefusedError):
            return "connection refused. Are the host and port right, and is the server running?"
        if isinstance(cause, TimeoutError):
            return f"no answer within {timeout:g} s"
        if isinstance(cause, ssl.SSLCertVerificationError):
            advice = "Give the certificate of its authority as the option `sslrootcert`"
            return f"its certificate is not trusted ({cause.verify_message}). {advice}"
        cause = cause.__cause__ or cause.__context__
    return otherwise or str(error).strip() or type(error).__name__
