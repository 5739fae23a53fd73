"""`headrace replication-slot`: what `replicate` jobs keep in their sources."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated

from typer import Argument, Option, Typer

from headrace.client.api import Json, path
from headrace.client.errors import HeadraceError
from headrace.definitions.fields import format_duration
from headrace.definitions.sections.replication_slot import in_units
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Workspace
from headrace_cli.terminal.text import remark, say

ROUTE = "replication-slots"
PAUSE = 0.25

command = Typer()

Name = Annotated[str, Argument(metavar="NAME")]


def size(key: str) -> Callable[[Json], str]:
    return lambda each: "" if each[key] is None else in_units(each[key])


def lag(each: Json) -> str:
    seconds = each["lag_seconds"]
    return "" if seconds is None else format_duration(timedelta(seconds=round(seconds)))


LAYOUT: Layout = {
    "NAME": "name",
    "JOB": lambda each: f"{each['workflow']}/{each['job']}",
    "SOURCE": "connection",
    "STATUS": "status",
    "LAG": lag,
    "BEHIND": size("lag_bytes"),
    "RETAINED": size("retained_bytes"),
    "MEASURED": "measured_at",
}


@command.command("list")
def list_slots(
    workflow: Annotated[str | None, Argument(metavar="WORKFLOW", help="Default: all.")] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """List the replication slots, with their lag and the log that they hold back."""
    found = list(Client(workspace).items(ROUTE, workflow=workflow))
    show_list(found, LAYOUT, as_json, "No replication slots. A `replicate` job's run makes one.")
    for each in () if as_json else found:
        failing = each["error"] and f"its last look failed: {each['error']}"
        if notes := [note for note in (each["reason"], failing) if note]:
            remark(f"{each['name']}: {'; '.join(notes)}")


@command.command("drop")
def drop_slot(
    name: Name,
    detach: Annotated[bool, Option("--detach", "-d", help="Do not wait.")] = False,
    workspace: Workspace = None,
) -> None:
    """Drop one from its source. The job's next run copies anew."""
    client = Client(workspace)
    slot: Json | None = client.post(path(ROUTE, name, "drop"))
    if detach:
        say(f"Replication slot {name} is being dropped.")
        return
    while slot and slot["status"] == "dropping":
        if slot["error"]:
            hint = client.hint(f"replication-slot forget {name}")
            raise HeadraceError(
                f"it is not dropped yet: {slot['error']}. That is tried again until `{hint}`"
            )
        time.sleep(PAUSE)
        slot = next((each for each in client.items(ROUTE) if each["name"] == name), None)
    say(f"Dropped replication slot {name}.")


@command.command("adopt")
def adopt_slot(name: Name, workspace: Workspace = None) -> None:
    """After a restore: go on with one, since the original installation is gone."""
    Client(workspace).post(path(ROUTE, name, "adopt"))
    say(f"Replication slot {name} is now this installation's.")


@command.command("forget")
def forget_slot(name: Name, workspace: Workspace = None) -> None:
    """Give up on one that cannot be dropped, or that is another installation's."""
    Client(workspace).send("POST", path(ROUTE, name, "forget"))
    say(f"Forgot replication slot {name}. If nothing else uses it, run this in its source:")
    say(f"  SELECT pg_drop_replication_slot('{name}'); DROP PUBLICATION {name};")
