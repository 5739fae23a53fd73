"""Shows the cancels, reruns and marks that a supervisor has yet to carry out."""

from collections.abc import Iterator

from headrace.client.api import Json
from headrace_cli.terminal.times import moment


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
