"""`headrace why`: explain why a workflow did not run or waits, or why a table is stale."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from headrace.client.errors import NotFound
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
        answer = client.get(f"{workflow_route(client, name)}/why", **asked)
    elif at:
        raise BadParameter("it is for a workflow, and not for a table", param_hint="--at")
    else:
        answer = client.get("table/why", id=name)
    if as_json:
        say_json(answer)
    else:
        say("\n".join(answer["reasons"]))


def workflow_route(client: Client, name: str) -> str:
    try:
        return find_workflow(client, name)[0]
    except NotFound:
        tables = client.get("tables", search=name, limit=20)["items"]
        ends = (f".{name.lower()}", f"/{name.lower()}")
        if ids := [each["id"] for each in tables if each["id"].lower().endswith(ends)]:
            whole = " or ".join(ids)
            raise NotFound(f'there is no workflow "{name}". For the table, say {whole}') from None
        raise
