"""`headrace drafts`: list the saved drafts, read one, and get one back."""

from contextlib import suppress
from typing import Annotated

from typer import Argument, Option, Typer

from headrace.client.api import Json, path
from headrace.client.author import author
from headrace.client.errors import NotFound
from headrace.client.lookup import authors_of, find_definition, title_of
from headrace_cli.apply import show_diff
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, IsScript, Limit, Name, Workspace
from headrace_cli.terminal.text import say, say_json
from headrace_cli.terminal.times import moment


def fate_of(draft: Json) -> str:
    return " by ".join(filter(None, (draft["state"], draft["ended_by"])))


LAYOUT: Layout = {
    "ID": "id",
    "SAVED": lambda draft: moment(draft["authors"][-1]["saved_at"]),
    "BY": authors_of,
    "FROM VERSION": "based_on",
    "STATE": fate_of,
    "NOTE": "note",
}

command = Typer()

DraftId = Annotated[int, Argument(metavar="ID", min=1, help="As `headrace drafts list` shows it.")]


@command.command("list")
def list_drafts(
    name: Name,
    limit: Limit = 20,
    is_script: IsScript = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """List each save of the draft, and what became of it."""
    client = Client(workspace)
    found = client.newest(f"{route_of(client, name, is_script)}/drafts", limit)
    show_list(found, LAYOUT, as_json, "No drafts.")


@command.command()
def show(
    name: Name,
    draft: DraftId,
    is_script: IsScript = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Show how one differs from the newest version or, with --json, all of it."""
    client = Client(workspace)
    route = route_of(client, name, is_script)
    if as_json:
        say_json(client.get(f"{route}/drafts/{draft}"))
    elif diff := client.get(f"{route}/compare", new=f"draft-{draft}")["diff"]:
        show_diff(diff)
    else:
        say("It is the same as the newest version.")


@command.command()
def restore(
    name: Name,
    draft: DraftId,
    force: Annotated[bool, Option("--force", help="Replace someone else's draft.")] = False,
    is_script: IsScript = False,
    workspace: Workspace = None,
) -> None:
    """Make one the draft again. The draft that it replaces stays in the list."""
    client = Client(workspace)
    route = route_of(client, name, is_script)
    saved = client.post(f"{route}/drafts/{draft}/restore", force=force, author=author())
    if saved["has_draft"]:
        say(f"Restored draft {draft} of {title_of(saved)}.")
    else:
        say(f"Draft {draft} is the same as version {saved['version']} of {title_of(saved)}.")


def route_of(client: Client, name: str, is_script: bool) -> str:
    """A deleted workflow or script has its drafts too."""
    try:
        return find_definition(client, name, is_script)[0]
    except NotFound:
        for plural in ["scripts"] if is_script else ["workflows", "scripts"]:
            with suppress(NotFound):
                client.get(path(plural, name, "drafts"), limit=1)
                return path(plural, name)
        raise
