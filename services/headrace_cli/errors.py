"""What ends a command with a message in place of a traceback."""


class CommandError(Exception):
    """Says what was wrong, and what to do."""

    status = 1


class Misuse(CommandError):
    """The command was not given what it needs."""

    status = 2
