"""`headrace why`: explain why a workflow did not run or waits, or why a table is stale."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from headrace.client.lookup import find_workflow
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Workspace, day_of, time_of
from headrace_cli.terminal.text import say, say_json


def command(
    name: Annotated[
        str, Argument(metavar="WORKFLOW|TABLE", help="A table is CONNECTION/SCHEMA.TABLE.")
    ],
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
    if "/" not in name and ":" not in name:
        route, _ = find_workflow(client, name)
        answer = client.get(f"{route}/why", **asked)
    elif at:
        raise BadParameter("it is for a workflow, and not for a table", param_hint="--at")
    else:
        answer = client.get("table/why", id=name)
    if as_json:
        say_json(answer)
    else:
        say("\n".join(answer["reasons"]))
