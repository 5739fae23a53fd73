"""`headrace secret`: values that go in and never come out."""

import sys
from typing import Annotated

from typer import Argument, Typer, prompt

from headrace.client.api import path
from headrace.client.apply.paths import STDIN, read_file
from headrace.client.errors import Misuse
from headrace_cli.client import Client
from headrace_cli.lists import show_list
from headrace_cli.options import AsJson, Search, Workspace
from headrace_cli.terminal.text import say

command = Typer()

SecretName = Annotated[str, Argument(metavar="NAME", help="Jobs read it as ${secret.NAME}.")]


@command.command("set")
def set_secret(
    name: SecretName,
    value: Annotated[
        str | None, Argument(metavar="VALUE", help="Default: standard input, or a hidden prompt.")
    ] = None,
    workspace: Workspace = None,
) -> None:
    """Store a secret, or replace its value."""
    client, route = Client(workspace), path("secrets", name)
    if value is None:
        value = prompt("Value", hide_input=True, err=True) if sys.stdin.isatty() else piped_value()
    if not value:
        raise Misuse("the value is empty. Give it as an argument, or on standard input")
    client.send("PUT", route, json={"value": value})
    say(f"Set secret {name}.")


def piped_value() -> str:
    """One line loses the line end that `echo` adds. Several, such as a key, stay as they are."""
    try:
        text = read_file(STDIN).data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Misuse("the value is not UTF-8 text. Encode it first, with base64") from None
    line = text.rstrip("\r\n")
    return text if "\n" in line else line


@command.command("list")
def list_secrets(
    search: Search = None, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """List the names of the secrets."""
    client = Client(workspace)
    empty = f"No secrets yet. `{client.hint('secret set NAME')}` adds one."
    found = client.items("secrets", search=search)
    show_list(found, {"NAME": "name", "UPDATED": "updated_at"}, as_json, empty, search)


@command.command("delete")
def delete_secret(name: SecretName, workspace: Workspace = None) -> None:
    """Delete a secret that no definition uses."""
    Client(workspace).send("DELETE", path("secrets", name))
    say(f"Deleted secret {name}.")
