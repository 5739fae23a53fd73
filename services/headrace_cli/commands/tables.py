"""`headrace tables`: list the tables that jobs read and write."""

from typing import Annotated, Literal

from typer import Option

from headrace.client.lookup import find_workflow
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Limit, Search, Workspace
from headrace_cli.terminal.table_health import health_of, job_names, rows_of
from headrace_cli.terminal.text import remark

LAYOUT: Layout = {
    "ID": "id",
    "HEALTH": health_of,
    "UPDATED": "updated_at",
    "ROWS": rows_of,
    "WRITERS": lambda table: job_names(table["writers"]),
    "READERS": lambda table: job_names(table["readers"]),
}


def command(
    search: Search = None,
    workflow: Annotated[
        str | None, Option(metavar="NAME", help="Only those that it reads or writes.")
    ] = None,
    kind: Annotated[
        Literal["table", "file", "api"], Option(help="List files or APIs in their place.")
    ] = "table",
    limit: Limit = 1000,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """ROWS is how many the last update wrote."""
    client = Client(workspace)
    found = client.newest("tables", limit + 1, search=search, workflow=workflow, kind=kind)
    if workflow and not found:
        find_workflow(client, workflow)
    show_list(found[:limit], LAYOUT, as_json, f"No job is known to use any {kind}.", search)
    if len(found) > limit:
        remark(f"These are the first {limit:,}. --limit shows more.")
