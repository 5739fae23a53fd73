"""`headrace submit`: a draft becomes the newest version."""

from typing import Annotated

from typer import Option

from headrace.client.author import author
from headrace.client.lookup import authors_of, find_definition, title_of
from headrace_cli.client import Client
from headrace_cli.options import IsScript, Name, Note, Workspace
from headrace_cli.terminal.text import remark, say


def command(
    name: Name,
    note: Note = None,
    force: Annotated[
        bool, Option("--force", help="Even if a version was made after the draft was begun.")
    ] = False,
    is_script: IsScript = False,
    workspace: Workspace = None,
) -> None:
    client = Client(workspace)
    route, before = find_definition(client, name, is_script)
    saved = client.post(f"{route}/submit", note=note, force=force, author=author())
    say(f"Submitted {title_of(saved)} as version {saved['version']}.")
    draft = before["draft"]
    if draft and any(each["name"] != saved["updated_by"] for each in draft["authors"]):
        remark(f"The draft held work by {authors_of(draft)}.")
