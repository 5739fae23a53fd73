"""`headrace container`: list, start and stop warm Spark containers."""

import time
from typing import Annotated

from typer import Argument, Option, Typer

from headrace.client.api import Json, path
from headrace.client.errors import HeadraceError, NotFound
from headrace_cli.client import Client
from headrace_cli.commands import logs
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Workspace
from headrace_cli.terminal.text import remark, say, say_json

PAUSE = 0.5
LAYOUT: Layout = {
    "NAME": "name",
    "STATE": "state",
    "CLUSTER": lambda each: each.get("cluster", "local"),
    "LAST USED": "last_used_at",
    "REASON": "reason",
}

command = Typer()

Name = Annotated[str, Argument(metavar="NAME")]
Detach = Annotated[bool, Option("--detach", "-d", help="Do not wait.")]


@command.command("list")
def list_containers(as_json: AsJson = False, workspace: Workspace = None) -> None:
    """List the containers, with their states."""
    client = Client(workspace)
    empty = f"No containers yet. `{client.hint('apply PATH')}` adds them."
    show_list(client.items("containers"), LAYOUT, as_json, empty)


@command.command("show")
def show_container(name: Name, as_json: AsJson = False, workspace: Workspace = None) -> None:
    """Show a container's state."""
    tell(Client(workspace).get(path("containers", name)), as_json)


@command.command("start")
def start_container(
    name: Name, detach: Detach = False, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """Start a container, and wait until it takes queries."""
    client = Client(workspace)
    container = client.post(path("containers", name, "start"))
    container = container if detach else after(client, container, "starting")
    if as_json or container["state"] in ("starting", "running"):
        tell(container, as_json)
    if container["state"] not in ("starting", "running"):
        hint = client.hint(f"container logs {name}")
        raise HeadraceError(f"container {name} did not start: {container['reason']}. See `{hint}`")


@command.command("stop")
def stop_container(
    name: Name, detach: Detach = False, as_json: AsJson = False, workspace: Workspace = None
) -> None:
    """Stop a container, and the queries in it. The next query starts it again."""
    client = Client(workspace)
    container = client.post(path("containers", name, "stop"))
    tell(container if detach else after(client, container, "stopping"), as_json)


@command.command("logs")
def container_logs(
    name: Name,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until it stops.")] = False,
    workspace: Workspace = None,
) -> None:
    """Print the logs of its latest start."""
    if not (run := Client(workspace).get(path("containers", name))["run"]):
        raise NotFound(f"container {name} has never been started")
    logs.command(run, follow=follow, workspace=workspace)


def after(client: Client, container: Json, state: str) -> Json:
    """The container, once it has left that state."""
    said = None
    while container["state"] == state:
        time.sleep(PAUSE)
        container = client.get(path("containers", container["name"]))
        if state == container["state"] == "starting" and container["reason"] not in (None, said):
            remark(f"Waiting: {(said := container['reason'])}")
    return container


def tell(container: Json, as_json: bool) -> None:
    if as_json:
        say_json(container)
    else:
        reason = f" ({container['reason']})" if container["reason"] else ""
        say(f"Container {container['name']}: {container['state']}{reason}.")
