"""`headrace accept`: run a job again without the check that has failed."""

from typing import Annotated

from typer import Argument, Option

from headrace.client.run_commands import send_command
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Detach, Workspace
from headrace_cli.runs.live_view import follow_or_detach


def command(
    result: Annotated[int, Argument(metavar="ID", help="As `headrace checks` lists it.", min=1)],
    note: Annotated[str | None, Option(metavar="TEXT", help="Why, for the audit log.")] = None,
    write_again: Annotated[
        bool, Option("--write-again", help="Even though the job's first write has stayed.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """The check is left out of this one rerun. The other checks still run."""
    client = Client(workspace)
    view = send_command(client, f"checks/{result}", "accept", note=note, write_again=write_again)
    follow_or_detach(client, view, detach=detach, as_json=as_json)
