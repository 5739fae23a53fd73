"""`headrace lineage`: draw what a table is made from, and what is made from it."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Annotated

from rich.text import Text
from typer import Argument, Option

from headrace.client.api import Json
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Workspace
from headrace_cli.terminal.layout import show, styled
from headrace_cli.terminal.table_health import health_of, job_names
from headrace_cli.terminal.text import remark, say_json

SIDES = {"upstream": ("Made from", "to", "from"), "downstream": ("Feeds", "from", "to")}
DEEPEST_INDENT = 30


def command(
    table_id: Annotated[str, Argument(metavar="ID", help="Such as dw/sales.orders.")],
    upstream: Annotated[bool, Option("--upstream", help="Only what it is made from.")] = False,
    downstream: Annotated[bool, Option("--downstream", help="Only what it feeds.")] = False,
    column: Annotated[str | None, Option(metavar="NAME", help="Follow one column.")] = None,
    depth: Annotated[
        int | None, Option(metavar="N", min=1, max=5000, help="At most this many steps.")
    ] = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Each line has a table, and the jobs that lead there."""
    direction = "both" if upstream == downstream else "upstream" if upstream else "downstream"
    graph = Client(workspace).get(
        "lineage", table=table_id, column=column, direction=direction, depth=depth, limit=5000
    )
    if as_json:
        say_json(graph)
        return
    tables = {each["id"]: each for each in graph["tables"]}
    show(label_of(tables[graph["table"]], "bold"))
    for side, (title, near, far) in SIDES.items():
        if direction in (side, "both"):
            lines = list(tree(graph, tables, near, far, has_columns=bool(column)))
            show("", styled(title, "dim"), *lines or [styled("  nothing that is known")])
    if graph["truncated"]:
        remark("There is more beyond these.")


def label_of(table: Json, style: str = "") -> Text:
    label = Text().append_text(styled(table["id"], style))
    return label.append("  ").append_text(health_of(table)) if table["health"] else label


def tree(
    graph: Json, tables: dict[str, Json], near: str, far: str, *, has_columns: bool
) -> Iterator[Text]:
    """A table's own branches are drawn once, where it first appears."""
    steps: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for edge in graph["edges"]:
        steps[edge[near]][edge[far]].append(edge)
    seen = {graph["table"]}
    left = deque((1, *step) for step in steps[graph["table"]].items())
    while left:
        level, table, edges = left.popleft()
        line = Text("  " * min(level, DEEPEST_INDENT)).append_text(label_of(tables[table]))
        if has_columns:
            pairs = {f"{c['from']} → {c['to']}" for edge in edges for c in edge["columns"]}
            line.append_text(styled(f"  {', '.join(sorted(pairs))}"))
        again = "  (see above)" if table in seen and steps[table] else ""
        yield line.append_text(styled(f"  by {job_names(edges)}{again}", "dim"))
        if table not in seen:
            seen.add(table)
            left.extendleft((level + 1, *step) for step in reversed(steps[table].items()))
