"""Prints a list as columns or as JSON, or says that it is empty."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated

from typer import Option

from headrace.client.api import Json
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Workspace
from headrace_cli.terminal.layout import Cell, columns, show, styled, terminal
from headrace_cli.terminal.states import state_of
from headrace_cli.terminal.text import remark, say_json
from headrace_cli.terminal.times import moment

Layout = Mapping[str, str | Callable[[Json], Cell]]
"""Each column's heading, and the key or the function that gives its cells."""


def show_list(
    found: Iterable[Json], layout: Layout, as_json: bool, empty: str, search: str | None = None
) -> None:
    items = list(found)
    if as_json:
        say_json({"items": items})
    elif items:
        rows = [[cell_of(item, column) for column in layout.values()] for item in items]
        headings, console = [styled(heading, "dim") for heading in layout], terminal()
        show(*columns([headings, *rows], room=console.width if console else None), crop=True)
    else:
        remark(f'Nothing matches "{search}".' if search else empty)


def cell_of(item: Json, column: str | Callable[[Json], Cell]) -> Cell:
    if callable(column):
        return column(item)
    if (value := item.get(column)) is None:
        return ""
    if column.endswith("_at"):
        return moment(value)
    if column.endswith("state"):
        return state_of(value)
    return ",".join(value) if isinstance(value, list) else str(value)


def version_of(definition: Json) -> str:
    parts = (definition["version"], definition["has_draft"] and "draft")
    return "+".join(str(part) for part in parts if part)


def definitions_command(plural: str, middle: Layout) -> Callable[..., None]:
    layout: Layout = {"NAME": "name", "VERSION": version_of, **middle, "DESCRIPTION": "description"}

    def command(
        tag: Annotated[
            list[str] | None, Option("--tag", metavar="TAG", help="With this tag. Repeatable.")
        ] = None,
        label: Annotated[
            list[str] | None, Option(metavar="KEY[=VALUE]", help="With this label. Repeatable.")
        ] = None,
        owner: Annotated[str | None, Option(metavar="NAME", help="With this owner.")] = None,
        search: Annotated[
            str | None, Option(metavar="TEXT", help="With this in the name or the description.")
        ] = None,
        as_json: AsJson = False,
        workspace: Workspace = None,
    ) -> None:
        client = Client(workspace)
        found = client.items(plural, tag=tag, label=label, owner=owner, search=search)
        advice = f" yet. `{client.hint('apply PATH')}` adds them."
        empty = f"No {plural}{' match.' if tag or label or owner or search else advice}"
        show_list(found, layout, as_json, empty)

    return command
