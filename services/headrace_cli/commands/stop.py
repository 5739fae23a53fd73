"""`headrace stop`: turn a workflow's schedules and events off, or end a continuous one's run."""

from headrace_cli.client import Client
from headrace_cli.options import AsJson, Note, Workflow, Workspace
from headrace_cli.switching import switch


def command(
    name: Workflow, note: Note = None, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """A batch workflow's runs go on, and it can still be run by hand."""
    switch(Client(workspace), name, "stop", as_json, note=note or None)
