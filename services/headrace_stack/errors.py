"""The error that stops `up`."""


class StackError(Exception):
    """The stack cannot run. The message gives the cause and what to do."""
