"""`headrace notifier`: test a notifier."""

from typing import Annotated

from typer import Argument, Exit, Option, Typer

from headrace.client.api import Json, path
from headrace.client.apply.paths import read_file
from headrace.client.errors import HeadraceError, Misuse
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Wait, Workspace
from headrace_cli.terminal.text import say, say_json

command = Typer()


@command.command("test")
def test_notifier(
    name: Annotated[str, Argument(metavar="NAME")],
    file: Annotated[
        str | None, Option("--file", metavar="FILE", help="Test it as this file defines it.")
    ] = None,
    wait: Wait = 45,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Send a message through a notifier, the way that alerts go."""
    route = "notifiers/test" if file else path("notifiers", name, "test")
    unsaved = notifier_in(file, name) if file else None
    tested = Client(workspace).send("POST", route, {"wait": wait}, json=unsaved).json()
    if as_json:
        say_json(tested)
        raise Exit(not tested["ok"])
    if not tested["ok"]:
        raise HeadraceError(tested["error"])
    say(f"Notifier {name} took a test message. See that it has arrived.")


def notifier_in(file: str, name: str) -> Json:
    from headrace.definitions.kinds.registry import to_body
    from headrace.definitions.parsing.loader import load

    read = read_file(file)
    loaded = load(read.data, read.name)
    for document in loaded.documents:
        found = document.definition
        if (found.kind, found.name) == ("Notifier", name) and not document.gaps:
            return to_body(found)
    if loaded.problems:
        raise HeadraceError("\n".join(map(str, loaded.problems)))
    raise Misuse(f'{read.name} has no notifier "{name}"')
