"""`headrace runs`: what has run?"""

from typing import Annotated, Literal

from typer import Argument, Option

from headrace_cli.client import Client, path
from headrace_cli.finding import find_definition
from headrace_cli.listing import Layout, show_list
from headrace_cli.options import AsJson, Limit, Workspace
from headrace_cli.times import elapsed

RunState = Literal["waiting", "running", "cancelling", "succeeded", "failed", "cancelled"]
LAYOUT: Layout = {
    "RUN": "id",
    "WORKFLOW": "workflow",
    "STATE": "state",
    "CREATED": "created_at",
    "TOOK": lambda run: elapsed(run["started_at"], run["ended_at"]),
    "CAUSE": "cause",
    "PLAN TIME": lambda run: run["plan_time"] if run["backfill"] else "",
    "REASON": "reason",
}


def command(
    workflow: Annotated[
        str | None, Argument(metavar="WORKFLOW", help="Default: every workflow and script.")
    ] = None,
    state: Annotated[RunState | None, Option(help="Only runs in this state.")] = None,
    backfill: Annotated[
        int | None, Option(metavar="ID", min=1, help="Only the runs of this backfill.")
    ] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    client = Client(workspace)
    name = None if workflow is None else path(workflow)
    runs = client.newest("runs", limit, workflow=name, state=state, backfill=backfill)
    if name and not runs:
        find_definition(client, name)
    advice = f"No runs yet. `{client.hint('run ' + (name or 'WORKFLOW'))}` starts one."
    show_list(runs, LAYOUT, as_json, f"No {state} runs." if state else advice)
