"""`headrace connection`: test a connection."""

from typing import Annotated

from typer import Argument, Exit, Typer

from headrace.client.api import path
from headrace.client.errors import HeadraceError
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Pool, Wait, Workspace
from headrace_cli.terminal.text import as_text, say, say_json

command = Typer()


@command.command("test")
def test_connection(
    name: Annotated[str, Argument(metavar="NAME")],
    pool: Pool = "default",
    wait: Wait = 30,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Have an executor connect and sign in, as a job would."""
    route = path("connections", name, "test")
    tested = Client(workspace).send("POST", route, {"pool": pool, "wait": wait}).json()
    if as_json:
        say_json(tested)
        raise Exit(not tested["ok"])
    if not tested["ok"]:
        raise HeadraceError(tested["error"])
    say(f"Connection {name} works: {as_text(tested['server'])}")
