"""Starts and stops a workflow, and says what follows from that."""

from typing import Annotated, Any, Literal

from typer import Argument

from headrace.client.api import Json
from headrace.client.author import author
from headrace.client.errors import Misuse
from headrace.client.lookup import find_workflow
from headrace_cli.client import Client
from headrace_cli.terminal.text import say, say_json
from headrace_cli.terminal.times import moment

Action = Literal["start", "stop", "restart"]
DONE = {"start": "Started", "stop": "Stopped", "restart": "Restarted"}

Workflows = Annotated[
    list[str] | None, Argument(metavar="[WORKFLOW]...", help="Or choose them with --tag.")
]


def only_one(choice: Json, dry_run: bool) -> str | None:
    """The name, if one name is the whole choice. That needs no preview."""
    if not choice:
        raise Misuse("give a WORKFLOW, or choose many with --tag")
    is_one = list(choice) == ["names"] and len(choice["names"]) == 1 and not dry_run
    return choice["names"][0] if is_one else None


def switch(client: Client, name: str, action: Action, as_json: bool, **body: Any) -> None:
    route, before = find_workflow(client, name)
    workflow = client.post(f"{route}/{action}", author=author(), **body)
    if as_json:
        say_json(workflow)
    elif action != "restart" and before["started"] == workflow["started"]:
        by = f", by {before['stopped_by']}" if action == "stop" and before["stopped_by"] else ""
        say(f"{name} is already {DONE[action].lower()}{by}.")
    else:
        say(f"{DONE[action]} {name}. {what_happens_next(client, workflow)}")


def what_happens_next(client: Client, workflow: Json) -> str:
    if workflow.get("mode") == "continuous":
        if not workflow["started"]:
            return "Its run is being cancelled."
        return f"Its log: {client.hint('logs --follow ' + workflow['name'])}"
    if not workflow["started"]:
        return (
            f"Its {'triggers' if workflow.get('upstream') else 'schedules and events'} start no "
            "runs; those under way go on."
        )
    if workflow["next_run_at"]:
        return f"Next run: {moment(workflow['next_run_at'])}."
    if workflow.get("upstream"):
        return "It runs when its upstream has updates that it has not consumed."
    if workflow.get("events"):
        return "It takes events."
    return "It has no coming fire and takes no events, so it runs only when asked."
