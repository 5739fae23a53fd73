"""Reads a password or a token, which is never an argument: others can see those."""

import sys

from typer import prompt


def hidden_input(label: str, *, twice: bool = False) -> str:
    """From a prompt or, without a terminal, the next line of standard input."""
    if sys.stdin.isatty():
        typed: str = prompt(label, hide_input=True, confirmation_prompt=twice, err=True)
        return typed
    return sys.stdin.readline().rstrip("\r\n")
