"""`headrace restart`: move a continuous workflow to its newest version."""

from headrace_cli.client import Client
from headrace_cli.options import AsJson, Params, Workflow, Workspace, params_of
from headrace_cli.start_stop import switch


def command(
    name: Workflow, params: Params = None, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """The new run begins once the old has stopped. Without -p it keeps the old one's input."""
    switch(Client(workspace), name, "restart", as_json, params=params_of(params) or None)
