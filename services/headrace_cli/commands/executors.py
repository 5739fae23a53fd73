"""`headrace executors`: list the live executors."""

from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Workspace

LAYOUT: Layout = {
    "HOST": "host",
    "POOL": "pool",
    "BUSY": lambda each: f"{each['running']}/{each['slots']}" + " draining" * each["draining"],
    "SEEN": "seen_at",
    "TYPES": "types",
}


def command(as_json: AsJson = False, workspace: Workspace = None) -> None:
    empty = "No executors are at work. `headrace serve executor` starts one."
    show_list(Client(workspace).items("executors"), LAYOUT, as_json, empty)
