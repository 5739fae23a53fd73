"""`headrace workspace`: list, create and delete workspaces."""

import sys
from typing import Annotated

from typer import Argument, Option, Typer, confirm

from headrace.client.api import path
from headrace.client.errors import Misuse
from headrace_cli.client import Client
from headrace_cli.lists import show_list
from headrace_cli.options import AsJson, Search
from headrace_cli.terminal.text import say

command = Typer()

WorkspaceName = Annotated[str, Argument(metavar="NAME")]


@command.command("list")
def list_workspaces(search: Search = None, as_json: AsJson = False) -> None:
    """List the workspaces."""
    found = Client(None).items("/workspaces", search=search)
    show_list(found, {"NAME": "name", "CREATED": "created_at"}, as_json, "No workspaces.", search)


@command.command("create")
def create_workspace(name: WorkspaceName) -> None:
    """Create an empty workspace."""
    Client(name).post("/workspaces", name=name)
    say(f"Created workspace {name}. Use it with -w {name}, or HEADRACE_WORKSPACE={name}.")


@command.command("pools")
def give_pools(
    name: WorkspaceName,
    add: Annotated[list[str] | None, Option(metavar="POOL", help="Give it. Repeatable.")] = None,
    remove: Annotated[list[str] | None, Option(metavar="POOL", help="Take it away.")] = None,
) -> None:
    """Show or change the pools that a workspace may use. '*' is all."""
    client = Client(name)
    pools = client.get("pools")["pools"]
    if unknown := set(remove or ()) - set(pools):
        raise Misuse(f"{min(unknown)} is not among its pools: {', '.join(pools)}")
    if add or remove:
        wanted = {*pools, *(add or ())} - set(remove or ())
        pools = client.send("PUT", "pools", json={"pools": list(wanted)}).json()["pools"]
    for pool in pools:
        say(pool)


@command.command("delete")
def delete_workspace(
    name: WorkspaceName,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask at a terminal.")] = False,
) -> None:
    """Delete an emptied workspace, with its runs, files and secrets."""
    client = Client(name)
    if sys.stdin.isatty() and not yes:
        confirm(f"Delete workspace {name}, with its runs, files and secrets?", abort=True, err=True)
    client.send("DELETE", f"/workspaces/{path(name)}")
    say(f"Deleted workspace {name}.")
