"""`headrace discard`: drop a draft."""

from headrace.client.author import author
from headrace.client.lookup import authors_of, find_definition, title_of
from headrace_cli.client import Client
from headrace_cli.options import IsScript, Name, Workspace
from headrace_cli.terminal.text import remark, say


def command(name: Name, is_script: IsScript = False, workspace: Workspace = None) -> None:
    client = Client(workspace)
    route, definition = find_definition(client, name, is_script)
    seen = {"If-Match": f'"{definition["revision"]}"'}
    client.send("DELETE", f"{route}/draft", {"author": author()}, headers=seen)
    draft, flag = definition["draft"], " --script" * (definition["kind"] == "Script")
    say(f"Discarded the draft of {title_of(definition)}, by {authors_of(draft)}.")
    restore = client.hint(f"drafts restore {name} {draft['id']}{flag}")
    remark(f"`{restore}` brings it back.")
