"""`headrace watermark`: how far incremental jobs have read."""

from typing import Annotated

from typer import Argument, Option, Typer

from headrace.client.api import path
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Workflow, Workspace
from headrace_cli.terminal.text import as_text, say

command = Typer()

Job = Annotated[str, Argument(metavar="JOB")]
Item = Annotated[
    str | None, Option(metavar="VALUE", help="An item, as a word or JSON, or a SCHEMA.TABLE.")
]
Id = Annotated[
    int | None, Option("--id", metavar="ID", help="The watermark of one source, from the list.")
]
LAYOUT: Layout = {
    "ID": "id",
    "JOB": "job",
    "ITEM": lambda each: "" if each["item"] is None else as_text(each["item"]),
    "VALUE": lambda each: as_text(each["value"]) + " (outdated)" * each["outdated"],
    "MOVED": "updated_at",
    "BY": "updated_by",
    "READS": lambda each: each["reads"] or "",
}


@command.command("list")
def list_watermarks(
    workflow: Workflow, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """List a workflow's watermarks."""
    found = Client(workspace).items(path("workflows", workflow, "watermarks"))
    show_list(found, LAYOUT, as_json, "No watermarks. An incremental job's success makes one.")


@command.command("set")
def set_watermark(
    workflow: Workflow,
    job: Job,
    value: Annotated[str, Argument(metavar="VALUE", help="Written as `incremental.initial` is.")],
    item: Item = None,
    chosen: Id = None,
    workspace: Workspace = None,
) -> None:
    """Make the next run read from this value on."""
    route = path("workflows", workflow, "watermarks", job)
    Client(workspace).send("PUT", route, {"item": item, "id": chosen}, json={"value": value})
    say(f"The next run of {job}{of_source(chosen)} reads from {value} on.")


@command.command("reset")
def reset_watermark(
    workflow: Workflow, job: Job, item: Item = None, chosen: Id = None, workspace: Workspace = None
) -> None:
    """Make the next run read from the start: for one item or source, or for all."""
    route = path("workflows", workflow, "watermarks", job)
    Client(workspace).send("DELETE", route, {"item": item, "id": chosen})
    say(f"The next run of {job}{of_source(chosen)} reads from the start.")


def of_source(chosen: int | None) -> str:
    return "" if chosen is None else " with that source"
