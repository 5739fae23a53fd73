"""The errors that end a command with a message in place of a traceback."""

from collections.abc import Sequence
from difflib import get_close_matches


class CommandError(Exception):
    """Says what was wrong, and what to do."""

    status = 1


class Misuse(CommandError):
    """The command was not given what it needs."""

    status = 2


class NotFound(Misuse):
    """The api knows no such thing."""


class Invalid(Misuse):
    """The api refuses what it was sent, for the reasons in these lines."""


class Forbidden(CommandError):
    """The identity lacks a role or a grant."""


class Unreachable(CommandError):
    """The api gave no answer."""


def did_you_mean(word: str, known: Sequence[str], otherwise: str) -> str:
    near = get_close_matches(word, known, 1)
    return f'Did you mean "{near[0]}"?' if near else otherwise
