"""`headrace serve`: one service."""

import os
from importlib import import_module
from typing import Annotated, Literal

from typer import Argument, Option

from headrace.service.settings import SettingsError
from headrace_cli.errors import Misuse


def command(
    service: Annotated[
        Literal["api", "scheduler", "supervisor", "executor"], Argument(metavar="SERVICE")
    ],
    types: Annotated[
        list[str] | None,
        Option("--type", metavar="TYPE", help="A job type that the executor takes. Default: all."),
    ] = None,
    pool: Annotated[str | None, Option(metavar="NAME", help="The executor's pool.")] = None,
    slots: Annotated[
        int | None,
        Option(metavar="N", min=1, max=4096, help="How many jobs the executor runs at once."),
    ] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="The port of the api or the probes.")
    ] = None,
) -> None:
    """It is set by HEADRACE_DATABASE_URL, HEADRACE_BROKER_URL and the other HEADRACE_* names."""
    if service != "executor" and (types or pool or slots):
        raise Misuse("--type, --pool and --slots are for `headrace serve executor`")
    if port is not None:
        os.environ["HEADRACE_PORT"] = str(port)
    arguments = (types, pool or "default", slots) if service == "executor" else ()
    try:
        import_module(f"headrace_{service}.main").serve(*arguments)
    except SettingsError as error:
        raise Misuse(str(error)) from None
