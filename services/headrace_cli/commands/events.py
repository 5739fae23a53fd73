"""`headrace events`: list, send and replay events."""

import re
import uuid
from typing import Annotated, Literal

from typer import Argument, Context, Exit, Option, Typer

from headrace.client.api import Json
from headrace.client.apply.paths import read_file
from headrace.client.errors import HeadraceError, Invalid, Misuse
from headrace_cli.client import Client
from headrace_cli.lists import Layout, cell_of, show_list
from headrace_cli.options import AsJson, Limit, Search, Workspace, use_workspace
from headrace_cli.terminal.layout import columns, show
from headrace_cli.terminal.text import counted, readable, remark, say, say_json

LAYOUT: Layout = {
    "EVENT": "id",
    "RECEIVED": "received_at",
    "TYPE": "type",
    "STATE": "state",
    "RUNS, OR WHY NONE": lambda event: " ".join(event["runs"]) or event["reason"] or "",
}
FACTS = {
    "type": "type",
    "source": "source",
    "id": "event_id",
    "received": "received_at",
    "state": "state",
    "runs": "runs",
    "reason": "reason",
}

command = Typer()

State = Annotated[
    Literal["started", "unmatched", "rejected"] | None, Option(help="Only those in this state.")
]
Type = Annotated[str | None, Option("--type", metavar="TYPE", help="Only those of this type.")]


@command.callback(invoke_without_command=True)
def events(
    context: Context,
    state: State = None,
    event_type: Type = None,
    search: Search = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    if context.invoked_subcommand:
        use_workspace(workspace)
    else:
        list_events(state, event_type, search, limit, as_json, workspace)


@command.command("list")
def list_events(
    state: State = None,
    event_type: Type = None,
    search: Search = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """List them, newest first. `events` alone does the same."""
    client = Client(workspace)
    found = client.newest("events", limit, state=state, type=event_type, search=search)
    advice = f"No events yet. `{client.hint('events send FILE --type TYPE')}` sends one."
    show_list(found, LAYOUT, as_json, "No events match." if state or event_type else advice, search)


@command.command("show")
def show_event(
    event: Annotated[int, Argument(metavar="EVENT", min=1, help="Its number in the list.")],
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Show one, with its body."""
    found = Client(workspace).get(f"events/{event}")
    if as_json:
        say_json(found)
    else:
        show(*columns([(name, cell_of(found, key)) for name, key in FACTS.items() if found[key]]))
        say(f"\n{readable(found['body']).rstrip()}")


@command.command()
def replay(
    numbers: Annotated[list[int], Argument(metavar="EVENT", min=1, help="Numbers in the list.")],
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Offer them to the workflows as those are now. None is started twice."""
    client, answers = Client(workspace), []
    for event in numbers:
        try:
            answer = client.post(f"events/{event}/replay")
        except Invalid as refusal:
            answer = {"runs": [], "reason": str(refusal), "repeated": False}
        answers.append({"event": event, **answer})
        if not as_json:
            say(f"Event {event} {outcome_of(answer)}")
    if as_json:
        say_json({"items": answers})
    raise Exit(not all(answer["runs"] for answer in answers))


@command.command()
def send(
    file: Annotated[
        str, Argument(metavar="FILE", help="A CloudEvent or any JSON. - is standard input.")
    ],
    event_type: Annotated[
        str | None, Option("--type", metavar="TYPE", help="The type of plain JSON.")
    ] = None,
    event_id: Annotated[
        str | None, Option("--id", metavar="ID", help="The id of plain JSON. Default: a new one.")
    ] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Send one. Exit with 1 if it has no run."""
    key = str(uuid.uuid4()) if event_id is None else event_id
    if not re.fullmatch(r"[!-~]([ -~]{0,253}[!-~])?", key):
        raise Misuse("--id takes 1 to 255 ASCII characters")
    client, headers = Client(workspace), {"Idempotency-Key": key}
    try:
        answer = client.send(
            "POST", "events", {"type": event_type}, content=read_file(file).data, headers=headers
        ).json()
    except Invalid as refusal:
        raise HeadraceError(str(refusal).replace("`?type=`", "--type")) from None
    if as_json:
        say_json(answer)
    else:
        say(f"The event {outcome_of(answer)}")
        for run in answer["runs"][:1]:
            remark(f"Follow it:  {client.hint(f'show --follow {run}')}")
    raise Exit(not answer["runs"])


def outcome_of(answer: Json) -> str:
    if not (runs := answer["runs"]):
        return f"started no run: {answer['reason']}"
    verb = "had already started" if answer["repeated"] else "started"
    return f"{verb} {counted(len(runs), 'run')}: {' '.join(runs)}"
