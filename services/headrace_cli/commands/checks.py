"""`headrace checks`: list the results of checks."""

from typing import Annotated

from typer import Argument, Option

from headrace.client.api import Json
from headrace.client.lookup import find_run
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Limit, Workspace
from headrace_cli.terminal.layout import Cell, styled

STYLES = {"passed": "green", "warned": "yellow", "failed": "red", "error": "red"}


def state_of(result: Json) -> Cell:
    return styled(result["state"], STYLES.get(result["state"], ""))


def found_by(result: Json) -> str:
    accepted = result["accepted_by"] and f"accepted by {result['accepted_by']}"
    afterwards = result["afterwards"] and "ran after the commit"
    return "; ".join(filter(None, (result["message"], afterwards, accepted)))


LAYOUT: Layout = {
    "ID": "id",
    "CHECKED": "checked_at",
    "TABLE": "table",
    "CHECK": "check",
    "STATE": state_of,
    "ROWS": lambda result: "" if result["table_rows"] is None else f"{result['table_rows']:,}",
    "JOB": lambda result: f"{result['workflow']}/{result['job']}",
    "FOUND": found_by,
}


def command(
    table: Annotated[
        str | None, Argument(metavar="TABLE", help="Such as dw/sales.orders. Default: every table.")
    ] = None,
    run: Annotated[str | None, Option("--run", metavar="RUN", help="Only this run's.")] = None,
    failed: Annotated[bool, Option("--failed", help="Only those that failed or warned.")] = False,
    limit: Limit = 20,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Newest first, each with the table's row count. `headrace accept ID` lets a failed one by."""
    client = Client(workspace)
    results = client.newest(
        "checks",
        limit,
        table=table,
        run=run and find_run(client, run).rpartition("/")[2],
        state=["failed", "error", "warned"] if failed else None,
    )
    show_list(results, LAYOUT, as_json, "No check has failed." if failed else "No check has run.")
