"""`headrace export`: a workspace as YAML."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from headrace.client.apply.snapshot.archives import archive_beside, digests_in, save_archive
from headrace_cli.client import Client
from headrace_cli.options import Workspace
from headrace_cli.terminal.text import remark, say_exactly


def command(
    names: Annotated[
        list[str] | None, Argument(metavar="NAME", help="Default: every definition.")
    ] = None,
    portable: Annotated[
        bool, Option("--portable", help="Drop the values of variables, for another workspace.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
    workspace: Workspace = None,
) -> None:
    """It holds the newest versions, and never a secret. Projects' code is saved beside FILE."""
    client = Client(workspace)
    text = client.send("GET", "export", {"name": names, "portable": portable}).text
    if not text:
        remark(f"Workspace {client.workspace} holds no definitions.")
    digests = digests_in(text.encode())
    if output is None or output == Path("-"):
        say_exactly(text)
        if digests:
            remark("It names projects' snapshots. To export their files too, give -o FILE.")
    else:
        for digest in digests:
            save_archive(client, digest, archive_beside(output, digest))
        output.write_text(text, encoding="utf-8")
