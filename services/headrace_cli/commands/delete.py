"""`headrace delete`: remove one definition."""

from typing import Annotated

from typer import Argument

from headrace.client.api import path
from headrace.client.errors import Misuse, did_you_mean
from headrace.definitions.kinds.registry import PLURAL_OF, PLURALS
from headrace_cli.client import Client
from headrace_cli.options import Workspace
from headrace_cli.terminal.text import say

KINDS = (*(kind.lower() for kind in PLURALS.values()), "secret")


def command(
    kind: Annotated[str, Argument(metavar="KIND", help=f"One of {', '.join(KINDS)}.")],
    name: Annotated[str, Argument(metavar="NAME")],
    workspace: Workspace = None,
) -> None:
    """It is refused while another definition uses it. Its runs stay."""
    if (kind := kind.lower()) not in KINDS:
        advice = did_you_mean(kind, KINDS, f"It is one of {', '.join(KINDS)}")
        raise Misuse(f'there is no kind "{kind}". {advice}')
    Client(workspace).send("DELETE", path(PLURAL_OF.get(kind.title(), "secrets"), name))
    say(f"Deleted {kind} {name}.")
