"""`headrace run`: start a run, and follow it."""

import re
import uuid
from typing import Annotated

from typer import Argument, Exit, Option

from headrace.client.api import Json, path, without_nulls
from headrace.client.errors import Forbidden, Misuse, Unreachable
from headrace.client.lookup import find_definition
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Detach, IsScript, Params, Workspace, params_of, time_of
from headrace_cli.runs.live_view import INTERRUPTED, follow_or_detach
from headrace_cli.terminal.text import remark


def command(
    name: Annotated[str, Argument(metavar="WORKFLOW", help="A workflow or a stored script.")],
    params: Params = None,
    plan_time: Annotated[
        str | None,
        Option(metavar="TIME", help="Default: now. Without an offset, in the workflow's zone."),
    ] = None,
    detach: Detach = False,
    draft: Annotated[bool, Option("--draft", help="Run the draft.")] = False,
    only: Annotated[
        list[str] | None, Option(metavar="JOB", help="Run this job alone. Repeat it for more.")
    ] = None,
    is_script: IsScript = False,
    connection: Annotated[
        str | None, Option(metavar="NAME", help="Where a SQL script runs.")
    ] = None,
    idempotency_key: Annotated[
        str | None, Option(metavar="KEY", help="The same key again gives the same run.")
    ] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """It shows the jobs live, then their tables and outputs. Ctrl-C leaves the run going."""
    key = str(uuid.uuid4()) if idempotency_key is None else idempotency_key
    if not re.fullmatch(r"[!-~]([ -~]{0,253}[!-~])?", key):
        raise Misuse("--idempotency-key takes 1 to 255 ASCII characters")
    body = {"params": params_of(params), "plan_time": time_of(plan_time), "draft": draft}
    client = Client(workspace)
    try:
        route, definition = find_definition(client, name, is_script)
    except Forbidden:  # a token for one workflow cannot read it
        route, definition = path("workflows", name), {"kind": "Workflow"}
    if only and definition["kind"] == "Script":
        raise Misuse(f'--only is for workflows, and "{name}" is a script')
    if connection and definition["kind"] == "Workflow":
        raise Misuse(f'--connection is for scripts, and "{name}" is a workflow')
    if definition.get("mode") == "continuous" and not draft:
        ways = (client.hint(f"{verb} {name}") for verb in ("start", "stop"))
        raise Misuse(f'"{name}" is continuous: it runs from `{"` until `".join(ways)}`')
    run = start(client, route, without_nulls(body | {"only": only, "connection": connection}), key)
    follow_or_detach(client, run, detach=detach, as_json=as_json)


def start(client: Client, route: str, body: Json, key: str) -> Json:
    doubt = f"The run may have started. To be sure of one, repeat with --idempotency-key '{key}'"
    try:
        response = client.send("POST", f"{route}/runs", json=body, headers={"Idempotency-Key": key})
    except Unreachable as error:
        raise Unreachable(f"{error}\n{doubt}") from None
    except KeyboardInterrupt:
        remark(f"\n{doubt}")
        raise Exit(INTERRUPTED) from None
    run: Json = response.json()
    if "Idempotent-Replayed" in response.headers:
        remark(f"This key has already started run {run['id']}.")
    return run
