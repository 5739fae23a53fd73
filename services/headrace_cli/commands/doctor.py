"""`headrace doctor`: what is wrong, and what to do."""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from headrace.client.errors import Misuse
from headrace.client.server import Server, find_server
from headrace.service.settings import BrokerSettings, SettingsError, read_settings
from headrace_cli.doctor.api import through_api
from headrace_cli.doctor.broker import at_broker
from headrace_cli.doctor.database import in_database
from headrace_cli.doctor.findings import Finding, disk_of
from headrace_cli.doctor.images import images
from headrace_cli.doctor.isolation import isolation
from headrace_cli.doctor.machine import before_up, for_jobs
from headrace_cli.installation import Data, Installation, data_folder, find_installation
from headrace_cli.options import AsJson
from headrace_cli.terminal.text import counted, say, say_json

ELSEWHERE = (
    "Run this where the api and where the supervisor run: it uses their HEADRACE_* settings."
)


def command(
    data: Data = None,
    port: Annotated[
        int | None, Option(metavar="N", help="The port that `up` will be given.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """It checks the stack that runs here, else what HEADRACE_URL, HEADRACE_DATABASE_URL and
    HEADRACE_BROKER_URL name, else whether `up` can start. It exits with 1 if there is a problem."""

    async def examine() -> list[Finding]:
        found = []
        async for finding in findings(data, port):
            found.append(finding)
            if not as_json:
                say(f"{finding.level:<8} {finding.subject}: {finding.text}")
                if finding.advice:
                    say(f"{'':<8} {finding.advice}")
        return found

    found = asyncio.run(examine())
    problems = sum(finding.level == "problem" for finding in found)
    if as_json:
        say_json([finding._asdict() for finding in found])
    else:
        say(f"\nFound {counted(problems, 'problem')}." if problems else "\nFound no problem.")
    raise Exit(1 if problems else 0)


async def findings(given: Path | None, port: int | None) -> AsyncIterator[Finding]:
    data, installation = data_folder(given), find_installation(given)
    if not given and os.environ.get("HEADRACE_URL") and installation and installation.stack:
        installation = (
            installation
            if installation.stack["url"] == os.environ["HEADRACE_URL"].rstrip("/")
            else None
        )
    stack = installation.stack if installation else None
    server = Server(stack["url"], stack["token"], is_local_stack=True) if stack else None
    server = server or (None if given else named_server())
    broker_url = stack["broker_url"] if stack else named_broker()
    is_running = bool(installation or server or (broker_url and not given))
    if not is_running and (url := os.environ.get("HEADRACE_DATABASE_URL")):
        installation = Installation(
            url, os.environ.get("HEADRACE_KEY"), os.environ.get("HEADRACE_FILES")
        )
    for finding in through_api(server) if server else () if is_running else before_up(data, port):
        yield finding
    if installation:
        async for finding in in_database(installation, running=is_running):
            yield finding
    if broker_url:
        yield await at_broker(broker_url)
    if stack:
        yield disk_of(data)
    for subject, is_known in (("Postgres", installation), ("RabbitMQ", broker_url)):
        if is_running and not is_known:
            yield Finding("note", subject, "not checked from here", ELSEWHERE)
    if stack or not is_running or (broker_url and not installation):
        for finding in (*isolation(stack), *images(), *for_jobs()):
            yield finding


def named_server() -> Server | None:
    try:
        return find_server()
    except Misuse:  # a service has the address, and no token
        url = os.environ.get("HEADRACE_URL")
        return Server(url.rstrip("/"), "") if url else None


def named_broker() -> str | None:
    if not os.environ.get("HEADRACE_BROKER_URL"):
        return None
    try:
        return read_settings(BrokerSettings).broker_url.get_secret_value()
    except SettingsError as error:
        raise Misuse(str(error)) from None
