"""`headrace runs`: what has run?"""

from itertools import islice
from typing import Annotated, Literal

from typer import Argument, Option

from headrace_cli.client import Client, path
from headrace_cli.finding import find_definition
from headrace_cli.listing import Layout, show_list
from headrace_cli.options import AsJson, Workspace
from headrace_cli.times import elapsed

RunState = Literal["waiting", "running", "cancelling", "succeeded", "failed", "cancelled"]
LAYOUT: Layout = {
    "RUN": "id",
    "WORKFLOW": "workflow",
    "STATE": "state",
    "CREATED": "created_at",
    "TOOK": lambda run: elapsed(run["started_at"], run["ended_at"]),
    "REASON": "reason",
}


def command(
    workflow: Annotated[
        str | None, Argument(metavar="WORKFLOW", help="Default: every workflow and script.")
    ] = None,
    state: Annotated[RunState | None, Option(help="Only runs in this state.")] = None,
    limit: Annotated[
        int, Option("--limit", "-n", metavar="N", min=1, max=1_000_000, help="How many.")
    ] = 20,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    client = Client(workspace)
    name = None if workflow is None else path(workflow)
    runs = list(islice(client.items("runs", limit, workflow=name, state=state), limit))
    if name and not runs:
        find_definition(client, name)
    advice = f"No runs yet. `{client.hint('run ' + (name or 'WORKFLOW'))}` starts one."
    show_list(runs, LAYOUT, as_json, f"No {state} runs." if state else advice)
