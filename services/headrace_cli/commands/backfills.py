"""`headrace backfills`: list them, follow one, cancel one."""

import time
from typing import Annotated

from typer import Argument, Context, Option, Typer

from headrace.client.api import PAUSE, path
from headrace.client.lookup import find_workflow
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Limit, Search, Workspace, use_workspace
from headrace_cli.runs.backfill_progress import ENDED, follow_backfill, progress_of
from headrace_cli.terminal.text import say, say_json
from headrace_cli.terminal.times import plan_time_of

WAIT = 30
LAYOUT: Layout = {
    "ID": "id",
    "WORKFLOW": "workflow",
    "STATE": "state",
    "CREATED": "created_at",
    "RUNS": progress_of,
    "FROM": lambda each: plan_time_of(each, "from"),
    "TO": lambda each: plan_time_of(each, "to"),
}

command = Typer()

Backfill = Annotated[int, Argument(metavar="ID", min=1, help="As `headrace backfills` lists it.")]


@command.callback(invoke_without_command=True)
def list_backfills(
    context: Context,
    workflow: Annotated[str | None, Option(metavar="NAME", help="Only this one's.")] = None,
    search: Search = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    if context.invoked_subcommand:
        use_workspace(workspace)
        return
    client = Client(workspace)
    name = None if workflow is None else path(workflow)
    found = client.newest("backfills", limit, workflow=name, search=search)
    if name and not found:
        find_workflow(client, name)
    advice = client.hint("backfill WORKFLOW --from DATE --to DATE")
    show_list(found, LAYOUT, as_json, f"No backfills yet. `{advice}` starts one.", search)


@command.command()
def follow(backfill: Backfill, as_json: AsJson = False, workspace: Workspace = None) -> None:
    """Show its progress until it ends. Exit with 1 unless every run succeeds."""
    client = Client(workspace)
    follow_backfill(client, client.get(f"backfills/{backfill}"), as_json)


@command.command()
def cancel(backfill: Backfill, as_json: AsJson = False, workspace: Workspace = None) -> None:
    """Cancel its runs that have not ended, and wait up to 30 seconds for them."""
    client, deadline = Client(workspace), time.monotonic() + WAIT
    view = client.post(f"backfills/{backfill}/cancel")
    while view["state"] not in ENDED and time.monotonic() < deadline:
        time.sleep(PAUSE)
        view = client.get(f"backfills/{backfill}")
    if as_json:
        say_json(view)
    else:
        say(f"Backfill {backfill} of {view['workflow']}: {view['state']}  {progress_of(view)}")
