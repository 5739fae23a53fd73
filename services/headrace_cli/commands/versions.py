"""`headrace versions`: list the versions of a definition."""

from headrace.client.lookup import authors_of, find_definition
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, IsScript, Name, Workspace
from headrace_cli.terminal.commits import commit_of
from headrace_cli.terminal.text import remark

LAYOUT = {"VERSION": "version", "CREATED": "created_at", "BY": "created_by"}


def command(
    name: Name, is_script: IsScript = False, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    client = Client(workspace)
    route, definition = find_definition(client, name, is_script)
    layout: Layout = LAYOUT | ({"COMMIT": commit_of} if definition.get("project") else {})
    show_list(
        client.items(f"{route}/versions"), {**layout, "NOTE": "note"}, as_json, "No versions yet."
    )
    if definition["has_draft"] and not as_json:
        remark(f"It has a draft by {authors_of(definition['draft'])}.")
