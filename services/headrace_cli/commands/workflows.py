"""`headrace workflows`."""

from headrace.client.api import Json
from headrace_cli.lists import definitions_command
from headrace_cli.terminal.layout import Cell, styled


def status_of(workflow: Json) -> Cell:
    if not workflow["version"]:
        return ""
    return "started" if workflow["started"] else styled("stopped", "yellow")


def health_of(workflow: Json) -> Cell:
    health = workflow["health"] or ""
    return styled(health, "red" if health == "failing" else "green")


def triggers_of(workflow: Json) -> str:
    if workflow.get("mode") == "continuous":
        return "continuous"
    events = [f"on {each.get('type') or each['file']}" for each in workflow.get("events", ())]
    if upstream := workflow.get("upstream"):
        inputs = (*upstream.get("tables", ()), *upstream.get("workflows", ()))
        events.append("after " + (" or " if upstream.get("any") else " and ").join(inputs))
    return "; ".join(dict.fromkeys([*workflow["schedules_in_words"].values(), *events]))


command = definitions_command(
    "workflows",
    {
        "STATUS": status_of,
        "HEALTH": health_of,
        "LAST RUN": "last_run_at",
        "NEXT RUN": "next_run_at",
        "SCHEDULE": triggers_of,
        "TAGS": "tags",
    },
)
