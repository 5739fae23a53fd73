"""`headrace compare`: show how two versions differ."""

import re
from typing import Annotated

from typer import Argument

from headrace.client.errors import HeadraceError, Misuse
from headrace.client.lookup import find_definition, title_of
from headrace_cli.apply import show_diff
from headrace_cli.client import Client
from headrace_cli.options import AsJson, IsScript, Name, Workspace
from headrace_cli.terminal.text import say, say_json

WHICH = "A version's number, `latest`, `draft`, or `draft-ID` for an earlier draft."


def command(
    name: Name,
    old: Annotated[str | None, Argument(metavar="OLD", help=WHICH)] = None,
    new: Annotated[str, Argument(metavar="NEW", help=WHICH)] = "latest",
    is_script: IsScript = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Without OLD, it shows what the draft changes or, with no draft, the last change."""
    for which in (old or "latest", new):
        if not re.fullmatch(r"[0-9]{1,9}|latest|draft(-[0-9]{1,18})?", which):
            raise Misuse(f'"{which}" is not a version. Give a number, latest, draft or draft-ID')
    client = Client(workspace)
    route, definition = find_definition(client, name, is_script)
    if not old:
        newest = definition["version"] or 0
        if newest + definition["has_draft"] < 2:
            raise HeadraceError(f"{title_of(definition)} has nothing earlier to compare with")
        old, new = map(str, (newest, "draft") if definition["has_draft"] else (newest - 1, newest))
    answer = client.get(f"{route}/compare", old=old, new=new)
    if as_json:
        say_json(answer)
    elif answer["diff"]:
        show_diff(answer["diff"])
    else:
        say("No differences.")
