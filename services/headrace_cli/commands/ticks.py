"""`headrace ticks`: each fire and event of a workflow, with its run or the reason for none."""

from headrace.client.lookup import find_workflow
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Limit, Workflow, Workspace
from headrace_cli.terminal.times import plan_time_of

LAYOUT: Layout = {
    "PLAN TIME": plan_time_of,
    "CAUSE": lambda tick: f"{tick['cause']} {tick['event'] or tick['trigger']}",
    "STATE": "run_state",
    "RUN, OR WHY NONE": lambda tick: tick["run"] or tick["reason"],
}


def command(
    name: Workflow, limit: Limit = 20, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """The latest plan time first."""
    client = Client(workspace)
    route, _ = find_workflow(client, name)
    empty = f"No fires or events yet. `{client.hint(f'why {name}')}` says what it waits for."
    show_list(client.newest(f"{route}/ticks", limit), LAYOUT, as_json, empty)
