"""`headrace discard`: drop a draft."""

from headrace_cli.client import Client
from headrace_cli.finding import find_definition, title_of
from headrace_cli.options import IsScript, Name, Workspace
from headrace_cli.text import say


def command(name: Name, is_script: IsScript = False, workspace: Workspace = None) -> None:
    client = Client(workspace)
    route, definition = find_definition(client, name, is_script)
    client.send("DELETE", f"{route}/draft")
    say(f"Discarded the draft of {title_of(definition)}.")
