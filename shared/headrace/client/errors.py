"""What the client raises. The command prints these, and exits with their `status`."""

from collections.abc import Sequence
from difflib import get_close_matches


class HeadraceError(Exception):
    """Says what was wrong, and what to do."""

    status = 1


class Misuse(HeadraceError):
    """The caller did not give what is needed."""

    status = 2


class NotFound(Misuse):
    """The api knows no such thing."""


class Invalid(Misuse):
    """The api refuses what it was sent, for the reasons in these lines."""


class Forbidden(HeadraceError):
    """The identity lacks a role or a grant."""


class Unreachable(HeadraceError):
    """The api gave no answer."""


class WaitTimeout(HeadraceError, TimeoutError):
    """The run has not ended in the time that the caller gave. It goes on."""


class RunFailed(HeadraceError):
    """The run, or the job whose result was asked for, has not succeeded."""


class Incomplete(HeadraceError):
    """What is kept of a result is not all that the job returned."""


def did_you_mean(word: str, known: Sequence[str], otherwise: str) -> str:
    near = get_close_matches(word, known, 1)
    return f'Did you mean "{near[0]}"?' if near else otherwise
