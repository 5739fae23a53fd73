"""`headrace cancel`: stop a run."""

from headrace_cli.client import Client
from headrace_cli.finding import find_run
from headrace_cli.options import AsJson, Run, Workspace
from headrace_cli.steering import steer
from headrace_cli.text import say, say_json

WAIT = 30


def command(run: Run, as_json: AsJson = False, workspace: Workspace = None) -> None:
    """It waits up to 30 seconds for the jobs to be gone."""
    client = Client(workspace)
    route = find_run(client, run)
    view = steer(client, route, "cancel")
    if not view["ended_at"]:
        view = client.get(route, wait=WAIT)
    if as_json:
        say_json(view)
    else:
        say(f"Run {view['id']} of {view['workflow']} is {view['state']}.")
