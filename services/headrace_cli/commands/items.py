"""`headrace items`: list the items of a `for_each` job."""

from typing import Annotated, Literal

from typer import Argument, Option

from headrace.client.api import path
from headrace.client.lookup import find_run
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Run, Workspace
from headrace_cli.runs.item_labels import labels_of

State = Literal[
    "waiting",
    "queued",
    "running",
    "retrying",
    "cancelling",
    "succeeded",
    "failed",
    "skipped",
    "cancelled",
]


def command(
    run: Run,
    job: Annotated[str, Argument(metavar="JOB", help="A job with for_each or tables.")],
    state: Annotated[
        State | None, Option("--state", metavar="STATE", help="Only these, such as failed.")
    ] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """What all the values share is left out. --json has them whole."""
    client = Client(workspace)
    items = list(client.items(f"{find_run(client, run)}/{path('jobs', job, 'items')}", state=state))
    labels = labels_of([item["item"] for item in items])
    by_index = {item["index"]: label for item, label in zip(items, labels, strict=True)}
    layout: Layout = {
        "ITEM": "index",
        "STATE": "state",
        "VALUE": lambda item: by_index[item["index"]],
        "REASON": "reason",
    }
    show_list(items, layout, as_json, f'Job "{job}" has no {f"{state} " if state else ""}items.')
