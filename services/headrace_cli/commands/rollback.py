"""`headrace rollback`: an old version becomes the newest."""

from typing import Annotated

from typer import Argument

from headrace.client.author import author
from headrace.client.lookup import find_definition, title_of
from headrace_cli.client import Client
from headrace_cli.options import IsScript, Name, Note, Workspace
from headrace_cli.terminal.text import say


def command(
    name: Name,
    version: Annotated[
        int | None, Argument(metavar="VERSION", min=1, help="Default: the one before the newest.")
    ] = None,
    note: Note = None,
    is_script: IsScript = False,
    workspace: Workspace = None,
) -> None:
    """It makes a new version with the old one's content, and erases nothing."""
    client = Client(workspace)
    route, before = find_definition(client, name, is_script)
    saved = client.post(f"{route}/rollback", version=version, note=note, author=author())
    old = version or before["version"] - 1
    say(f"Version {saved['version']} of {title_of(saved)} is the newest, and the same as {old}.")
