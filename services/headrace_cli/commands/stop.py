"""`headrace stop`: turn workflows' schedules and events off, or end a continuous one's run."""

from headrace_cli.bulk import DryRun, Many, Yes
from headrace_cli.client import Client
from headrace_cli.filter_options import Tags, filters
from headrace_cli.options import AsJson, Note, Workspace
from headrace_cli.start_stop import Workflows, only_one, switch


def command(
    names: Workflows = None,
    tag: Tags = None,
    note: Note = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """A batch workflow's runs go on, and it can still be run by hand. Several are listed first."""
    client, choice = Client(workspace), filters(names=names, tag=tag)
    if name := only_one(choice, dry_run):
        switch(client, name, "stop", as_json, note=note or None)
    else:
        Many(client, "stop", dry_run, yes, as_json).workflows(choice, note or None)
