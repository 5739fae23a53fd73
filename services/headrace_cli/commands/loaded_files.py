"""`headrace loaded-files`: the files that `once` has loaded into a table."""

from typing import Annotated

from typer import Argument, Option, Typer

from headrace.client.errors import Misuse
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Pool, Wait, Workspace
from headrace_cli.terminal.text import say

command = Typer()

Connection = Annotated[str, Argument(metavar="CONNECTION", help="That of the job's target.")]
Table = Annotated[str, Argument(metavar="TABLE", help="The job's target table.")]
LAYOUT: Layout = {
    "LOADED": "loaded_at",
    "BY": lambda each: each["loaded_by"] + " (skipped)" * (not each["run"]),
    "BYTES": lambda each: f"{each['size']:,}",
    "FILE": lambda each: each["path"] + (f" (sheet {each['sheet']})" if each["sheet"] else ""),
}


@command.command("list")
def list_files(
    connection: Connection,
    table: Table,
    search: Annotated[str | None, Option(metavar="TEXT", help="With this in the path.")] = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="At most this many.")] = 50,
    pool: Pool = "default",
    wait: Wait = 30,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """List the files that were loaded into a table, newest first."""
    query = {"connection": connection, "table": table, "search": search, "pool": pool, "wait": wait}
    found = Client(workspace).newest("loaded-files", limit, **query)
    show_list(found, LAYOUT, as_json, f"No job with `once` has loaded a file into {table}.", search)


@command.command("forget")
def forget(
    connection: Connection,
    table: Table,
    paths: Annotated[list[str] | None, Argument(metavar="[FILE]...")] = None,
    every: Annotated[bool, Option("--all", help="Every file of the table.")] = False,
    pool: Pool = "default",
    wait: Wait = 30,
    workspace: Workspace = None,
) -> None:
    """Make the next run load these files again. Their old rows stay until you delete them."""
    if every == bool(paths):
        raise Misuse("name the files, or give --all")
    body = {"connection": connection, "table": table, "paths": paths or [], "all": every}
    query = {"pool": pool, "wait": wait}
    count = Client(workspace).send("POST", "loaded-files/forget", query, json=body).json()["count"]
    say(f"Forgot {counted(count)}. No row of {table} was deleted.")


@command.command("skip")
def skip(
    connection: Connection,
    table: Table,
    paths: Annotated[list[str], Argument(metavar="FILE...")],
    pool: Pool = "default",
    wait: Wait = 30,
    workspace: Workspace = None,
) -> None:
    """Count these files as loaded, as the next run finds them, without loading them."""
    body = {"connection": connection, "table": table, "paths": paths}
    query = {"pool": pool, "wait": wait}
    count = Client(workspace).send("POST", "loaded-files/skip", query, json=body).json()["count"]
    say(f"The next run skips {counted(count)}.")


def counted(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"
