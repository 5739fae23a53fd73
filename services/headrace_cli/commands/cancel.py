"""`headrace cancel`: stop a run, or many."""

from headrace.client.lookup import find_run
from headrace.client.run_commands import send_command
from headrace_cli.bulk import DryRun, Many, OfWorkflow, OneRun, Yes, require_one_way
from headrace_cli.client import Client
from headrace_cli.filter_options import Backfill, RunState, Since, Tags, Until, filters
from headrace_cli.options import AsJson, Workspace
from headrace_cli.terminal.text import say, say_json

WAIT = 30


def command(
    run: OneRun = None,
    tag: Tags = None,
    workflow: OfWorkflow = None,
    state: RunState = None,
    since: Since = None,
    until: Until = None,
    backfill: Backfill = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """For one run, it waits up to 30 seconds for the jobs to be gone. Many are listed first."""
    choice = filters(since, until, tag=tag, workflow=workflow, state=state, backfill=backfill)
    require_one_way(run, choice, dry_run)
    client = Client(workspace)
    if run is None:
        Many(client, "cancel", dry_run, yes, as_json).runs(choice)
        return
    route = find_run(client, run)
    view = send_command(client, route, "cancel")
    if not view["ended_at"]:
        view = client.get(route, wait=WAIT)
    if as_json:
        say_json(view)
    else:
        say(f"Run {view['id']} of {view['workflow']} is {view['state']}.")
