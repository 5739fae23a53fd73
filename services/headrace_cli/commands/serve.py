"""`headrace serve`: one service."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from headrace.client.errors import Misuse
from headrace.client.server import named_url
from headrace.local_stack import default_data, read_stack
from headrace.service.imports import import_service
from headrace.service.settings import SettingsError
from headrace_cli.terminal.text import remark

ELSEWHERE = "For a Headrace elsewhere, set HEADRACE_BROKER_URL to its RabbitMQ"


def command(
    service: Annotated[
        Literal["api", "scheduler", "supervisor", "executor", "agent"], Argument(metavar="SERVICE")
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
    data: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder of the `headrace up` that the executor joins."),
    ] = None,
) -> None:
    """It is set by HEADRACE_DATABASE_URL, HEADRACE_BROKER_URL and the other HEADRACE_* names.

    An executor that is given no broker joins the `headrace up` on this machine. An agent is
    what Headrace itself starts in a script job's pod.
    """
    if service != "executor" and (types or pool or slots or data):
        raise Misuse("--type, --pool, --slots and --data are for `headrace serve executor`")
    if service == "executor" and (data or not os.environ.get("HEADRACE_BROKER_URL")):
        join_local_stack(data)
    if port is not None:
        os.environ["HEADRACE_PORT"] = str(port)
    arguments = (types, pool or "default", slots) if service == "executor" else ()
    try:
        import_service("executor.agent" if service == "agent" else service).serve(*arguments)
    except SettingsError as error:
        raise Misuse(str(error)) from None


def join_local_stack(given: Path | None) -> None:
    data = (given or default_data()).expanduser().resolve()
    try:
        stack = read_stack(data)
    except PermissionError:
        raise Misuse(f"the stack in {data} is another user's. Run as them. {ELSEWHERE}") from None
    if not given and (url := named_url()) and not (stack and url == stack["url"]):
        raise Misuse(f"HEADRACE_URL is {url}, so set HEADRACE_BROKER_URL to the RabbitMQ behind it")
    if not stack:
        start = f"headrace up --data {shlex.quote(str(data))}" if given else "headrace up"
        raise Misuse(
            f"no Headrace is ready in {data}, so the executor has none to join. Start one with"
            f" `{start}`, or name its folder with --data. {ELSEWHERE}"
        )
    os.environ.pop("HEADRACE_PORT", None)  # that of the api, if `up` was started from this shell
    os.environ.update(
        HEADRACE_BROKER_URL=stack["broker_url"],
        HEADRACE_URL=stack["url"],
        HEADRACE_DATA=str(data),  # which it hides from jobs
    )
    remark(f"Joining the Headrace at {stack['url']}. Ctrl-C stops this executor.")
