"""`headrace logs`: what did the jobs write?"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from typer import Argument, Option

from headrace_cli.client import Client, Json, path
from headrace_cli.errors import NotFound
from headrace_cli.finding import find_job, find_run
from headrace_cli.following import views
from headrace_cli.options import Attempt, Item, Run, Workspace
from headrace_cli.screen import show, styled
from headrace_cli.text import readable, remark

ENDED = ("succeeded", "failed", "skipped", "cancelled")


class Log(NamedTuple):
    job: str
    item: int | None
    attempt: int

    def __str__(self) -> str:
        item = "" if self.item is None else f", item {self.item}"
        return f"{self.job}{item}" + f", attempt {self.attempt}" * (self.attempt > 1)


def command(
    run: Run,
    job: Annotated[str | None, Argument(metavar="JOB", help="Default: one after another.")] = None,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Go on until the job or the run has ended.")
    ] = False,
    attempt: Attempt = None,
    item: Item = None,
    stream: Annotated[
        Literal["submit", "run"] | None,
        Option(help="What was started, or what it wrote. Default: both."),
    ] = None,
    raw: Annotated[bool, Option("--raw", help="Keep colours and control characters.")] = False,
    workspace: Workspace = None,
) -> None:
    client = Client(workspace)
    route = find_run(client, run)
    printer = Printer(client, route, stream, follow, raw)
    first = client.get(route)
    for view in views(client, first) if follow else [first]:
        jobs = view["jobs"] if job is None else [find_job(view, job)]
        titled = len(jobs) > 1 or (bool(jobs[0]["items"]) and item is None)
        for log, tried in logs_of(jobs, item, attempt):
            printer.print(log, tried, titled)
        if all(each["state"] in ENDED for each in jobs):
            break
    if not printer.printed:
        why = jobs[0]["reason"] if job and attempt is item is None else None
        raise NotFound(f"there is no such log{f': {why}' if why else ' in this run'}")


def logs_of(jobs: list[Json], item: int | None, number: int | None) -> Iterator[tuple[Log, Json]]:
    """The chosen attempts that have begun, in the order in which they did."""
    last = {
        (job["name"], tried["item"]): tried
        for job in jobs
        for tried in job["attempts"]
        if number in (None, tried["number"]) and item in (None, tried["item"])
    }
    begun = {
        key: at for key, each in last.items() if (at := each["started_at"] or each["ended_at"])
    }
    for key in sorted(begun, key=begun.__getitem__):
        yield Log(*key, last[key]["number"]), last[key]


@dataclass
class Printer:
    """Prints each log once. One that a restart of the api broke off goes on where it was."""

    client: Client
    run: str
    stream: str | None
    follow: bool
    raw: bool
    printed: dict[Log, int] = field(default_factory=dict)
    complete: set[Log] = field(default_factory=set)

    def print(self, log: Log, attempt: Json, titled: bool) -> None:
        if log in self.complete:
            return
        if log not in self.printed and (titled or self.printed):
            show(styled(f"==> {log} <==", "bold"))
        if log not in self.printed and attempt["child_run"]:
            remark(f"Its logs are those of run {attempt['child_run']}.")
        route = f"{self.run}/{path('jobs', log.job, 'logs')}"
        query = {"attempt": log.attempt, "item": log.item, "stream": self.stream}
        read = 0
        for text in self.client.stream(route, follow=self.follow, **query):
            new, read = text[max(self.printed.get(log, 0) - read, 0) :], read + len(text)
            sys.stdout.write(new if self.raw else readable(new))
            sys.stdout.flush()
        self.printed[log] = max(read, self.printed.get(log, 0))
        if attempt["ended_at"]:
            self.complete.add(log)
