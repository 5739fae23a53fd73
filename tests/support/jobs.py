"""Jobs that a test can hold up, and what their times show."""

import itertools
from datetime import datetime

from tests.support.api import bash


def gate(name, folder, then="true", **keys):
    """A job that notes its start in the file `started`, and runs until the file `open` exists."""
    wait = f"until [ -e {folder}/open ] || [ ! -d {folder} ]; do sleep 0.05; done"
    return bash(name, f"echo {name} >> {folder}/started; {wait}; {then}", **keys)


def lines(path):
    return path.read_text().split() if path.exists() else []


def most_at_once(spans):
    steps = sorted(
        (datetime.fromisoformat(span[edge]), step)
        for span in spans
        for edge, step in (("started_at", 1), ("ended_at", -1))
    )
    return max(itertools.accumulate(step for _, step in steps))
