"""`headrace why`: explain why a workflow did not run, or what it waits for."""

from typing import Annotated

from typer import Option

from headrace.client.lookup import find_workflow
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Workflow, Workspace, day_of, time_of
from headrace_cli.terminal.text import say, say_json


def command(
    name: Workflow,
    at: Annotated[
        str | None,
        Option(metavar="TIME", help="A plan time, or a whole day. In the workflow's zone."),
    ] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    day = day_of(at)
    asked = {"day": day} if day else {"at": time_of(at)}
    client = Client(workspace)
    route, _ = find_workflow(client, name)
    answer = client.get(f"{route}/why", **asked)
    if as_json:
        say_json(answer)
    else:
        say("\n".join(answer["reasons"]))
