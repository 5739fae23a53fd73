"""Gathers a command's files, and passes on what those in Python print."""

from headrace.client.apply.gather import Gathered, gather
from headrace.client.apply.project import BadProject
from headrace_cli.terminal.text import readable, remark


def gather_aloud(paths: list[str], values: str | None = None, *, notes: bool = True) -> Gathered:
    try:
        gathered = gather(paths, values)
    except BadProject as error:
        pass_on(error.printed)
        raise
    pass_on(gathered.printed)
    for note in gathered.notes if notes else ():
        remark(note)
    return gathered


def pass_on(printed: str) -> None:
    if printed:
        remark(readable(printed))
