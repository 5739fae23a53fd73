"""`headrace runs`: list runs."""

from datetime import datetime, timedelta
from typing import Annotated

from typer import Argument, Option

from headrace.client.api import Json, path
from headrace.client.lookup import find_definition
from headrace_cli.client import Client
from headrace_cli.filter_options import Backfill, Cause, RunState, Since, Tags, Until, filters
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Limit, Workspace
from headrace_cli.terminal.times import plan_time_of, took


def other_plan_time(run: Json) -> str:
    """Nothing for a run that is for the time at which it was made."""
    planned, made = (datetime.fromisoformat(run[key]) for key in ("plan_time", "created_at"))
    return (
        plan_time_of(run) if run["backfill"] or abs(made - planned) > timedelta(minutes=1) else ""
    )


LAYOUT: Layout = {
    "RUN": "id",
    "WORKFLOW": "workflow",
    "STATE": "state",
    "CREATED": "created_at",
    "TOOK": took,
    "CAUSE": "cause",
    "PLAN TIME": other_plan_time,
    "REASON": "reason",
}


def command(
    workflow: Annotated[
        str | None, Argument(metavar="WORKFLOW", help="Default: every workflow and script.")
    ] = None,
    search: Annotated[
        str | None, Option(metavar="TEXT", help="With this in the workflow's name, or in the id.")
    ] = None,
    state: RunState = None,
    tag: Tags = None,
    since: Since = None,
    until: Until = None,
    cause: Cause = None,
    backfill: Backfill = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    client = Client(workspace)
    name = None if workflow is None else path(workflow)
    narrowed = filters(since, until, tag=tag, search=search, cause=cause, backfill=backfill)
    runs = client.newest("runs", limit, workflow=name, state=state, **narrowed)
    if name and not runs:
        find_definition(client, name)
    advice = f"No runs yet. `{client.hint('run ' + (name or 'WORKFLOW'))}` starts one."
    empty = "No runs match." if narrowed else f"No {state} runs." if state else advice
    show_list(runs, LAYOUT, as_json, empty)
