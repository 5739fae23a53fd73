"""Prints the messages of `up`."""

import contextlib
import os


def say(text: str, *, error: bool = False) -> None:
    # A closed terminal or pipe must not keep the stack from running, or from stopping in order.
    with contextlib.suppress(OSError):
        os.write(2 if error else 1, os.fsencode(f"{text}\n"))
