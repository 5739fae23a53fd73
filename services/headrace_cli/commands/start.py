"""`headrace start`: turn workflows' schedules and events on, or set a continuous one going."""

from typing import Annotated

from typer import Option

from headrace.client.errors import Misuse
from headrace_cli.bulk import DryRun, Many, Yes
from headrace_cli.client import Client
from headrace_cli.filter_options import Tags, filters
from headrace_cli.options import AsJson, Params, Workspace, params_of
from headrace_cli.start_stop import Workflows, only_one, switch


def command(
    names: Workflows = None,
    tag: Tags = None,
    stopped_by: Annotated[
        str | None, Option(metavar="TEXT", help="With this in who stopped it, or in their note.")
    ] = None,
    params: Params = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """It never catches up: `backfill` does. Only a continuous workflow takes -p.

    Several are listed first, with who stopped each.
    """
    client, choice = Client(workspace), filters(names=names, tag=tag, stopped_by=stopped_by)
    if name := only_one(choice, dry_run):
        switch(client, name, "start", as_json, params=params_of(params) or None)
    elif params:
        raise Misuse("-p is for starting one workflow")
    else:
        Many(client, "start", dry_run, yes, as_json).workflows(choice)
