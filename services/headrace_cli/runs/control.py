"""Sends a cancel, rerun or mark, and shows those that a supervisor has yet to carry out."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from headrace.client.api import Json, without_nulls
from headrace.client.errors import HeadraceError
from headrace_cli.client import Client
from headrace_cli.terminal.times import moment


def send_command(client: Client, run: str, action: str, **body: Any) -> Json:
    """The run, once that has been done to it."""
    response = client.send("POST", f"{run}/{action}", json=without_nulls(body))
    view: Json = response.json()
    if response.status_code == HTTPStatus.ACCEPTED:
        raise HeadraceError(
            "the request is recorded and not yet carried out: no supervisor has answered."
            " Do not repeat it."
            f" `{client.hint('show ' + view['id'])}` tells when it has been carried out"
        )
    return view


def open_commands(run: Json) -> Iterator[str]:
    """A line for each that has not been carried out."""
    for each in run["open_commands"]:
        item = "" if each["item"] is None else f"item {each['item']} of "
        what = f"mark of {item}{each['job']} as {each['state']}" if each["job"] else each["command"]
        fate = (
            f"was refused: {each['refusal']}"
            if each["refusal"]
            else "is recorded and not yet carried out: it waits for a supervisor"
        )
        yield f"The {what} that {each['by']} asked for at {moment(each['at'])} {fate}."


def is_over(run: Json) -> bool:
    """It has ended, and nothing that is recorded will take it up again."""
    return bool(run["ended_at"]) and all(each["refusal"] for each in run["open_commands"])
