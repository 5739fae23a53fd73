"""`headrace start`: turn a workflow's schedules and events on, or set a continuous one going."""

from headrace_cli.client import Client
from headrace_cli.options import AsJson, Params, Workflow, Workspace, params_of
from headrace_cli.switching import switch


def command(
    name: Workflow, params: Params = None, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """It never catches up: `backfill` does. Only a continuous workflow takes -p."""
    switch(Client(workspace), name, "start", as_json, params=params_of(params) or None)
