"""`headrace up`: the whole system on this machine."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from headrace_stack.main import up


def command(
    data: Annotated[
        Path | None,
        Option(metavar="DIR", help="Its folder. Default: HEADRACE_DATA, else one of your own."),
    ] = None,
    port: Annotated[
        int | None,
        Option(metavar="N", help="The api's port: 8642 unless given, and 0 is any free one."),
    ] = None,
) -> None:
    """It has a private Postgres and RabbitMQ, listens on loopback only, and runs until Ctrl-C."""
    raise Exit(up(data, port))
