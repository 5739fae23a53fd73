"""Follows a run to its end: a live view at a terminal, and a line for each change in a pipe."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text
from typer import Exit

from headrace.client.api import Json
from headrace.client.errors import Unreachable
from headrace.client.run_commands import SHORTEST_WAIT, is_over, next_view
from headrace_cli.client import Client
from headrace_cli.runs.approvals import show_awaited
from headrace_cli.runs.control import open_commands
from headrace_cli.runs.dbt_status import DbtChanges, DbtFollower
from headrace_cli.runs.report import report, show_jobs, show_retries
from headrace_cli.runs.status import (
    MOST_JOBS,
    detail_of,
    heading,
    job_lines,
    most_important_jobs,
    progress_line,
    time_of,
)
from headrace_cli.terminal.layout import show, styled, terminal
from headrace_cli.terminal.states import tally
from headrace_cli.terminal.text import remark, say, say_json

INTERRUPTED = 130
LONGEST_WAIT = 5.0
JOBS_A_SECOND = 1000  # a big run costs the api more to describe, so it is asked less often
STEADY = 2.0  # a pipe is told why something waits once that has lasted this long


def follow_or_detach(client: Client, run: Json, *, detach: bool, as_json: bool) -> None:
    """What a command does once it has set a run going."""
    if not detach:
        follow(client, run, as_json)
    elif as_json:
        say_json(run)
    else:
        say(run["id"])


@contextmanager
def resume_hint_on_exit(client: Client, noun: str, follow: str, cancel: str) -> Iterator[None]:
    """If watching ends early, what was watched goes on: say how to get back to it."""
    ways = f"Follow it:  {client.hint(follow)}\nCancel it:  {client.hint(cancel)}"
    try:
        yield
    except KeyboardInterrupt:
        remark(f"The {noun} goes on.\n{ways}")
        raise Exit(INTERRUPTED) from None
    except Unreachable as error:
        raise Unreachable(f"{error}\n{ways}") from None


def follow(client: Client, run: Json, as_json: bool) -> None:
    """Exits with 1 unless the run succeeds."""
    with resume_hint_on_exit(client, "run", f"show --follow {run['id']}", f"cancel {run['id']}"):
        run = watch(client, run, as_json)
    if as_json:
        say_json(run)
    else:
        report(client, run)
    raise Exit(run["state"] != "succeeded")


def watch(client: Client, run: Json, quietly: bool) -> Json:
    if quietly:
        while not is_over(run):
            run = next_view(client, run, 60)
        return run
    show(*heading(run), crop=True)
    if console := terminal():
        return watch_live(client, console, views(client, run))
    changes = Changes(client, run)
    for view in views(client, run):
        show(*changes.since_last(view))
    say()
    return view


def views(client: Client, run: Json) -> Iterator[Json]:
    """The run as it is now and from time to time, up to and including its end."""
    began, told = time.monotonic(), set[int]()
    yield run
    while not is_over(run):
        show_awaited(client, run, told)
        size = sum(1 + len(job["items"] or ()) for job in run["jobs"])
        age = time.monotonic() - began
        wait = max(SHORTEST_WAIT, min(age / 30, LONGEST_WAIT), min(size / JOBS_A_SECOND, 60))
        yield (run := next_view(client, run, wait))


def watch_live(client: Client, console: Console, runs: Iterator[Json]) -> Json:
    run = next(runs)
    rows: list[Text] = []
    dbt, retried = DbtFollower(client), set[str]()
    console.soft_wrap = True  # a command that is printed meanwhile stays in one piece

    def picture() -> Group:
        lines = [*rows, Text(), progress_line(run), *map(styled, open_commands(run))]
        for line in lines:
            line.truncate(console.width, overflow="ellipsis")
        return Group(*lines)

    try:
        # It redraws by itself, so that the run's time moves between answers.
        with Live(console=console, get_renderable=picture, transient=True):
            while not is_over(run):
                show_retries(run, retried)
                room = max(min(console.height - 6, MOST_JOBS), 1)
                jobs = most_important_jobs(run["jobs"], room)
                rows = job_lines(jobs, dbt.rows(run | {"jobs": jobs}, room - len(jobs)))
                run = next(runs)
    finally:
        show_jobs(run, dbt if is_over(run) else None)  # else the api may be out of reach
    return run


class Changes:
    """What a log is told. Of a big run, that is its first failures and its count of each state."""

    def __init__(self, client: Client, run: Json) -> None:
        self._dbt = DbtChanges(client, run)
        self._width = max(len(job["name"]) for job in run["jobs"])
        self._is_big = len(run["jobs"]) > MOST_JOBS
        self._told: dict[str, str] = {}
        self._first_seen: dict[str, tuple[str, float]] = {}

    def since_last(self, run: Json) -> Iterator[str]:
        for line in open_commands(run):
            yield from self._news(line, line, once_steady=True)
        if run["state"] == "waiting":
            yield from self._news("", progress_line(run).plain, once_steady=True)
            return
        failed = (job for job in run["jobs"] if job["state"] == "failed")
        for job in list(failed)[:MOST_JOBS] if self._is_big else run["jobs"]:
            nodes = self._dbt.since_last(run, job) if job.get("dbt_nodes") else ()
            own = self._job_news(job)
            yield from chain(own, nodes) if job["state"] == "running" else chain(nodes, own)
        if self._is_big and not run["ended_at"]:
            queued = (f"; {job['reason']}" for job in run["jobs"] if job["state"] == "queued")
            yield from self._news("", tally(run["jobs"]) + next(queued, ""))

    def _job_news(self, job: Json) -> Iterator[str]:
        if (state := job["state"]) != "waiting":
            has_ended = state in ("succeeded", "failed", "cancelled")
            took, detail = time_of(job) * has_ended, detail_of(job, with_nodes=has_ended)
            parts = (job["name"].ljust(self._width), f"{state:9}", took, detail)
            line = "  ".join(filter(None, parts)).rstrip()
            yield from self._news(job["name"], line, once_steady=state == "queued")

    def _news(self, about: str, line: str, *, once_steady: bool = False) -> Iterator[str]:
        if self._first_seen.get(about, ("",))[0] != line:
            self._first_seen[about] = line, time.monotonic()
        is_due = not once_steady or time.monotonic() - self._first_seen[about][1] >= STEADY
        if is_due and self._told.get(about) != line:
            self._told[about] = line
            yield line
