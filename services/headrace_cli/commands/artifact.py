"""`headrace artifact`: the files that a run's jobs kept."""

import sys
from pathlib import Path
from typing import Annotated

from rich.filesize import decimal
from typer import Argument, Option, Typer

from headrace.client.api import Json, path
from headrace.client.artifacts import fetch, fetch_all, saved
from headrace.client.errors import HeadraceError, Misuse
from headrace.client.lookup import find_job, find_run
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Attempt, Item, Run, Workspace
from headrace_cli.terminal.text import counted, say

command = Typer()

STDOUT = "-"
LAYOUT: Layout = {
    "JOB": "job",
    "ITEM": "item",
    "PATH": "path",
    "SIZE": lambda artifact: decimal(artifact["size"]),
}


@command.command("list")
def list_artifacts(
    run: Run,
    job: Annotated[str | None, Argument(metavar="JOB", help="Default: every job.")] = None,
    attempt: Attempt = None,
    item: Item = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """List them."""
    client = Client(workspace)
    found = artifacts_of(client, find_run(client, run), job, attempt, item)
    has_items = any(each["item"] is not None for each in found)
    layout = {heading: cell for heading, cell in LAYOUT.items() if has_items or cell != "item"}
    show_list(found, layout, as_json, "No artifacts.")


@command.command("get")
def get_artifacts(
    run: Run,
    job: Annotated[str, Argument(metavar="JOB")],
    wanted: Annotated[
        str | None, Argument(metavar="PATH", help="One artifact. Default: all of the job's.")
    ] = None,
    to: Annotated[
        str, Option(metavar="FOLDER", help="Where their paths start, or - for standard output.")
    ] = ".",
    attempt: Attempt = None,
    item: Item = None,
    force: Annotated[bool, Option("--force", help="Replace files that are there.")] = False,
    workspace: Workspace = None,
) -> None:
    """Download them, each to the path that it had in the job."""
    client = Client(workspace)
    route = find_run(client, run)
    found = artifacts_of(client, route, job, attempt, item)
    found = [each for each in found if wanted in (None, each["path"])]
    require_distinct(found, f'job "{job}" kept no artifact' + (f' "{wanted}"' if wanted else "s"))
    route = f"{route}/{path('jobs', found[0]['job'], 'artifacts')}"
    if to == STDOUT:
        if len(found) > 1 or sys.stdout.isatty():
            raise Misuse("`--to -` is for one PATH, and for a pipe or a file")
        fetch(client, route, found[0], sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    for target in (Path(to, each["path"]) for each in found):
        if target.exists() and not (force and target.is_file()):
            raise Misuse(f"{target} exists. Give another --to, or replace files with --force")
    if len(found) == 1:
        with saved(to, found[0]) as file:
            fetch(client, route, found[0], file)
    else:
        fetch_all(client, route, found, to)
    what = Path(to, found[0]["path"]) if len(found) == 1 else counted(len(found), "file")
    say(f"Saved {what} ({decimal(sum(each['size'] for each in found))}).")


def artifacts_of(
    client: Client, route: str, name: str | None, number: int | None, item: int | None
) -> list[Json]:
    """Of the last attempt of each job and item, or of the one with that number."""
    run, found = client.get(route), []
    for job in run["jobs"] if name is None else [find_job(run, name)]:
        parts = {each["index"]: each for each in job["items"] or ()} or {None: job}
        last = {each["item"]: each for each in job["attempts"] if number in (None, each["number"])}
        for index, attempt in last.items():
            is_current = index in parts and parts[index]["has_artifacts"]
            if item in (None, index) and (attempt["has_artifacts"] if number else is_current):
                source = {"item": index, "attempt": attempt["number"]}
                listed = client.items(f"{route}/{path('jobs', job['name'], 'artifacts')}", **source)
                found += [{"job": job["name"]} | source | each for each in listed]
    return found


def require_distinct(found: list[Json], if_none: str) -> None:
    if not found:
        raise HeadraceError(if_none)
    paths: set[str] = set()
    for each in found:
        if each["path"] in paths:
            raise Misuse(f'several items kept "{each["path"]}". Choose one with --item')
        paths.add(each["path"])
