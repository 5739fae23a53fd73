"""`headrace table`: show a table's columns, updates, writers and readers."""

from typing import Annotated

from typer import Argument, Option

from headrace.client.api import Json
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Workspace
from headrace_cli.terminal.layout import Cell, columns, show, styled
from headrace_cli.terminal.table_health import health_of, job_names, rows_of
from headrace_cli.terminal.text import say_json
from headrace_cli.terminal.times import moment

UPDATES: Layout = {
    "UPDATED": lambda update: moment(update["at"]),
    "PLAN TIME": lambda update: moment(update["plan_time"]),
    "ROWS": rows_of,
    "BY": lambda update: job_names([update]),
    "KIND": "kind",
    "RUN": "run",
}


def command(
    table_id: Annotated[str, Argument(metavar="ID", help="Such as dw/sales.orders.")],
    updates: Annotated[
        int, Option(metavar="N", min=1, max=1_000_000, help="How many updates to show.")
    ] = 10,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Any connection to its database may begin the id."""
    client = Client(workspace)
    table = dict(client.get("table", id=table_id))
    table["updates"] = client.newest("table/updates", updates, id=table_id)
    if as_json:
        say_json(table)
        return
    title = (
        styled("").append_text(styled(table["id"], "bold")).append(" (view)" * table["view"] + "  ")
    )
    show(title.append_text(health_of(table)), *columns(facts_of(table)))
    if table["columns"]:
        show("")
        show_list(table["columns"], {"COLUMN": "name", "TYPE": "type"}, as_json, "")
    if table["updates"]:
        show("")
        show_list(table["updates"], UPDATES, as_json, "")


def facts_of(table: Json) -> list[list[Cell]]:
    others = [each for each in table["connections"] if each != table["connection"]]
    facts = [
        ("Fresh as of", table["fresh_as_of"] and moment(table["fresh_as_of"])),
        ("Written by", job_names(table["writers"]) or "no known job"),
        *(
            ("Perhaps by", f"{job_names([each])}, whose writes are unknown: {each['reason']}")
            for each in table["unknown_writers"]
        ),
        ("Read by", job_names(table["readers"]) or "no known job"),
        ("Also through", ", ".join(others)),
    ]
    return [[styled(label, "dim"), value] for label, value in facts if value]
