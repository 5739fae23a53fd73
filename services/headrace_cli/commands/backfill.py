"""`headrace backfill`: run a workflow for the past plan times in a range."""

from typing import Annotated, Literal

from typer import Option

from headrace.client.api import Json
from headrace.client.lookup import find_workflow
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Params, Workflow, Workspace, day_of, params_of, time_of
from headrace_cli.runs.backfill_progress import follow_backfill
from headrace_cli.terminal.text import counted, remark, say, say_json

LEFT_OUT = {
    "skip": "with a run: see --existing failed or all",
    "failed": "that did not fail. Without --existing, those that never ran are run",
}


def command(
    name: Workflow,
    first: Annotated[
        str, Option("--from", metavar="TIME", help="Included. In the workflow's zone.")
    ],
    last: Annotated[
        str, Option("--to", metavar="TIME", help="Included. A date alone is that day's end.")
    ],
    max_active_runs: Annotated[
        int | None, Option(metavar="N", min=1, max=1000, help="Default: the workflow's.")
    ] = None,
    existing: Annotated[
        Literal["skip", "failed", "all"],
        Option(help="skip: run those that never ran. failed: only those that failed. all: all."),
    ] = "skip",
    downstream: Annotated[
        bool, Option("--downstream", help="Also the workflows that follow it by `upstream`.")
    ] = False,
    params: Params = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the plan times.")] = False,
    detach: Annotated[
        bool, Option("--detach", "-d", help="Print the backfill's id, and do not wait.")
    ] = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """It shows the progress, and exits with 1 unless every run succeeds. Ctrl-C leaves it going."""
    day = day_of(last)
    body = {
        "from": time_of(first),
        "to": f"{day}T23:59:59.999999" if day else time_of(last),
        "max_active_runs": max_active_runs,
        "existing": existing,
        "params": params_of(params),
        "dry_run": dry_run,
    } | ({"downstream": True} if downstream else {})
    client = Client(workspace)
    route, workflow = find_workflow(client, name)
    backfill = client.post(f"{route}/backfills", **body)
    for note in notes_on(backfill, workflow, max_active_runs, existing):
        remark(note)
    for note in notes_on_dependants(backfill) if downstream else ():
        remark(note)
    if not dry_run and not detach:
        follow_backfill(client, backfill, as_json)
    elif as_json:
        say_json(backfill)
    elif dry_run:
        for plan_time in backfill["plan_times"]:
            say(plan_time)
        remark(f"It would make {counted(backfill['total'], 'run')}.")
    else:
        say(backfill["id"])


def notes_on_dependants(backfill: Json) -> list[str]:
    each = [f"{name} ({counted(n, 'run')})" for name, n in backfill["runs_by_workflow"].items()]
    notes = [f"In each period, in this order: {', '.join(each)}."]
    if not backfill["downstream"]:
        notes = ["No started workflow follows it by `upstream`."]
    if stopped := backfill["stopped_dependants"]:
        notes.append(f"Left out what is stopped, and what only follows that: {', '.join(stopped)}.")
    return notes


def notes_on(backfill: Json, workflow: Json, asked: int | None, existing: str) -> list[str]:
    """Where it does not do quite what may have been meant."""
    notes, most, future = [], backfill["max_active_runs"], backfill.get("future_from")
    if asked and most < asked:
        notes.append(f"The workflow's own max_active_runs allows {most} at once, not {asked}.")
    if skipped := len(backfill["skipped"]):
        notes.append(f"Left out {counted(skipped, 'plan time')} {LEFT_OUT[existing]}.")
    elif not backfill["total"] and not future:
        rules = "; ".join(workflow["schedules_in_words"].values())
        start = min(
            (each["start"] for each in workflow["schedules"] if "start" in each), default=""
        )
        since = f", and nothing before its start, {start}" if start else ""
        notes.append(f"No plan time lies in that range. It runs {rules}{since}.")
    if future:
        notes.append(f"Left out the plan times from {future} on: they are still to come.")
    return notes
