"""`headrace token`: tokens for programs."""

from typing import Annotated

from typer import Argument, Option, Typer

from headrace.access.roles import Role
from headrace_cli.client import Client
from headrace_cli.lists import show_list
from headrace_cli.options import AsJson, Search, Workspace
from headrace_cli.terminal.text import remark, say, say_json
from headrace_cli.terminal.times import moment

command = Typer()

LAYOUT = {
    "ID": "id",
    "NAME": "name",
    "ACTS AS": "identity",
    "ROLE": "role",
    "WORKFLOW": "workflow",
    "EXPIRES": "expires_at",
    "USED": "used_at",
}


@command.command("create")
def create_token(
    name: Annotated[
        str, Argument(metavar="NAME", help="The service that it acts as; created if need be.")
    ],
    role: Annotated[
        Role | None, Option(help="Default: trigger with --workflow, else viewer.")
    ] = None,
    workflow: Annotated[
        str | None, Option(metavar="NAME", help="It may only start this one, and follow its runs.")
    ] = None,
    expires_in: Annotated[str, Option(metavar="DURATION", help="At most 730d.")] = "90d",
    personal: Annotated[
        bool, Option("--personal", help="It acts as you, and NAME is only a label.")
    ] = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Create a token, and print it."""
    made = Client(workspace).post(
        "tokens", name=name, role=role, workflow=workflow, expires_in=expires_in, personal=personal
    )
    if as_json:
        say_json(made)
        return
    may = f"to start {workflow}" if workflow else f"with the role {made['role']}"
    until = moment(made["expires_at"])
    remark(f"Token {made['id']} acts as {made['identity']} {may}, until {until}. It is shown once:")
    say(made["token"])


@command.command("list")
def list_tokens(
    search: Search = None, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """List the valid tokens: your own or, for an admin, all."""
    client = Client(workspace)
    empty = f"No tokens. `{client.hint('token create NAME')}` makes one."
    show_list(client.items("tokens", search=search), LAYOUT, as_json, empty, search)


@command.command("revoke")
def revoke_token(
    token: Annotated[int, Argument(metavar="ID", min=1)], workspace: Workspace = None
) -> None:
    """End a token at once."""
    Client(workspace).send("DELETE", f"tokens/{token}")
    say(f"Revoked token {token}.")
