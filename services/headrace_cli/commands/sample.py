"""`headrace sample`: the columns and first rows of a table, a query or a file."""

from typing import Annotated

from typer import Argument, Option

from headrace.client.api import Json, without_nulls
from headrace.client.errors import Misuse
from headrace.client.lookup import find_workflow
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Pool, Wait, Workspace
from headrace_cli.terminal.tables import show_table
from headrace_cli.terminal.text import remark, say_json

USAGE = "give CONNECTION TABLE, or CONNECTION --sql QUERY or --tables PATTERN, or --file NAME"


def command(
    connection: Annotated[str | None, Argument(metavar="CONNECTION")] = None,
    table: Annotated[str | None, Argument(metavar="TABLE")] = None,
    sql: Annotated[str | None, Option(metavar="QUERY", help="In place of a table.")] = None,
    tables: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Lists the tables that these match.")
    ] = None,
    where: Annotated[str | None, Option(metavar="CONDITION", help="For a table or query.")] = None,
    file: Annotated[
        str | None, Option(metavar="NAME", help="An uploaded workbook or CSV, or an s3:// path.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="As in an excel job.")] = None,
    header_row: Annotated[int | None, Option(metavar="N", help="As in an excel job.")] = None,
    first_row: Annotated[int | None, Option(metavar="N", help="As in an excel job.")] = None,
    footer_rows: Annotated[int | None, Option(metavar="N", help="As in an excel job.")] = None,
    keep_totals: Annotated[bool, Option("--keep-totals", help="As in an excel job.")] = False,
    delimiter: Annotated[str | None, Option(metavar="CHAR", help="As in an excel job.")] = None,
    quotes: Annotated[bool | None, Option(help="As in an excel job.", show_default=False)] = None,
    date_format: Annotated[str | None, Option(metavar="FORMAT", help="As in an excel job.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="As in an excel job.")] = None,
    workflow: Annotated[
        str | None,
        Option(metavar="NAME", help="With its time zone and parameters. Default: the workspace's."),
    ] = None,
    pool: Pool = "default",
    wait: Wait = 30,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """An executor reads them as a sync or excel job would, and loads nothing."""
    source = without_nulls({"connection": connection, "table": table, "sql": sql, "where": where})
    source |= {"tables": tables} if tables else {}
    reading = {"file": file, "sheet": sheet, "header_row": header_row, "date_format": date_format}
    rows = {"first_row": first_row, "footer_rows": footer_rows, "keep_totals": keep_totals or None}
    text = {"encoding": encoding, "delimiter": delimiter, "quotes": quotes}
    body: Json = without_nulls(reading | rows | text)
    if source and not body and connection and [table, sql, tables].count(None) == 2:
        body = {"source": source}
    elif source or file is None:
        raise Misuse(USAGE)
    client = Client(workspace)
    if workflow is not None:
        _, stored = find_workflow(client, workflow)
        params = stored.get("params", {}).items()
        body["params"] = {name: each for name, each in params if not each.get("masked")}
        body["timezone"] = stored["run_timezone"]
    found = client.send("POST", "sample", {"pool": pool, "wait": wait}, json=body).json()
    if as_json:
        say_json(found)
        return
    show_table(found["columns"], found["rows"])
    remark("Types: " + ", ".join(f"{each['name']} {each['type']}" for each in found["columns"]))
