"""`headrace key`: the encryption key."""

from typer import Typer

from headrace.client.api import NO_READ_TIMEOUT
from headrace_cli.client import Client
from headrace_cli.terminal.text import say

command = Typer()


@command.command("rotate")
def rotate_key() -> None:
    """Encrypt with HEADRACE_KEY all that HEADRACE_SECOND_KEY encrypted.

    Every api and supervisor must have both by then. If it is cut off, run it again.
    """
    counts = Client(None).send("POST", "/key/rotate", timeout=NO_READ_TIMEOUT).json()["encrypted"]
    done = ", ".join(f"{kind}: {count:,}" for kind, count in counts.items())
    say(f"Encrypted anew ({done}). Now take HEADRACE_SECOND_KEY away.")
    say("Keep that key for as long as the backups that were made with it.")
