"""`headrace audit`: who did what."""

import json
from typing import Annotated

from typer import Option

from headrace.client.api import Json
from headrace_cli.client import Client
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Limit, Search, Workspace
from headrace_cli.terminal.times import moment


def detail_of(entry: Json) -> str:
    detail = dict(entry["detail"])
    changes = (f"{each['change']} {each['name']}" for each in detail.pop("changes", ()))
    facts = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in detail.items())
    return ", ".join([*changes, *facts])


LAYOUT: Layout = {
    "WHEN": lambda entry: moment(entry["at"]),
    "WHO": lambda entry: entry["identity"] or f"someone at {entry['address']}",
    "ACTION": lambda entry: entry["action"] + " (refused)" * entry["refused"],
    "TARGET": "target",
    "DETAIL": detail_of,
}


def command(
    everywhere: Annotated[
        bool, Option("--all", help="Of the whole installation, with sign-ins.")
    ] = False,
    search: Search = None,
    identity: Annotated[str | None, Option("--by", metavar="NAME", help="By this one.")] = None,
    action: Annotated[
        str | None, Option(metavar="TEXT", help="It begins so, such as `run.` or `secret.put`.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="TEXT", help="It begins so, such as workflows/daily.")
    ] = None,
    refused: Annotated[bool, Option("--refused", help="Only refusals.")] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    query = {"identity": identity, "action": action, "target": target, "refused": refused or None}
    found = Client(workspace).newest(
        "/audit" if everywhere else "audit", limit, search=search, **query
    )
    layout = {"WORKSPACE": "workspace", **LAYOUT} if everywhere else LAYOUT
    show_list(found, layout, as_json, "No entries match.")
