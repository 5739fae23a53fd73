"""Fetches the packages of a server that the machine lacks, or says how to install it."""

import os
import shutil
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from headrace.system_packages import FetchError, can_fetch, fetch_package, fetched
from headrace_stack.errors import StackError
from headrace_stack.logs import Log
from headrace_stack.processes import spawn
from headrace_stack.terminal import say

INSTALL_LINES = {
    "apt-get": "sudo apt-get install postgresql rabbitmq-server",
    "dnf": "sudo dnf install postgresql-server rabbitmq-server",
    "zypper": "sudo zypper install postgresql-server rabbitmq-server",
    "pacman": "sudo pacman -S postgresql rabbitmq",
}


def environment(root: Path) -> dict[str, str]:
    """All the variables that a server inherits. It finds the libraries fetched with it."""
    env = {"PATH": os.defpath, "LANG": "C.UTF-8"}
    if root != Path("/"):
        triplet = sysconfig.get_config_var("MULTIARCH")
        env["LD_LIBRARY_PATH"] = f"{root}/usr/lib/{triplet}:{root}/lib/{triplet}"
    return env


def fetch(package: str, data: Path) -> Path:
    if (root := fetched(package)).exists():
        return root
    if not can_fetch():
        raise StackError(f"{package} is not installed. {_advice()}")
    log = Log(data, "fetch")

    def run(argv: Sequence[str | Path]) -> int:
        with log.open() as output:
            return spawn(argv, os.environ, output).wait()

    try:
        return fetch_package(package, run, say)
    except FetchError:
        raise StackError(f"Could not fetch {package}. {log.quote()}\n{_advice()}") from None


def _advice() -> str:
    line = next((line for tool, line in INSTALL_LINES.items() if shutil.which(tool)), None)
    install = f"Install the servers:\n  {line}\n" if line else "Install Postgres and RabbitMQ, "
    return f"{install}or name running ones in HEADRACE_DATABASE_URL and HEADRACE_BROKER_URL."
