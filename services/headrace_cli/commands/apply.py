"""`headrace apply`: files become versions."""

from typing import Annotated

from typer import Option

from headrace.client.api import Json
from headrace_cli.apply import Stopped, send_files, show_switches, tally, what_changed
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Note, Paths, Prune, Source, Values, Workspace
from headrace_cli.terminal.layout import Cell, columns, show, styled
from headrace_cli.terminal.text import say_json

STYLES = {"created": "green", "updated": "cyan", "drafted": "yellow", "deleted": "red"}


def command(
    paths: Paths,
    draft: Annotated[
        bool, Option("--draft", help="Save drafts, which only `run --draft` uses.")
    ] = False,
    stopped: Stopped = False,
    prune: Prune = False,
    values: Values = None,
    source: Source = None,
    force: Annotated[
        bool,
        Option("--force", help="Replace someone else's draft, or another project's definition."),
    ] = False,
    note: Note = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """All of it is saved, or none. What is unchanged makes no version."""
    applied = send_files(
        Client(workspace),
        paths,
        values=values,
        source=source,
        prune=prune,
        draft=draft,
        stopped=stopped,
        force=force,
        note=note,
    )
    changes = applied["items"]
    if as_json:
        say_json({"items": changes})
        return
    changed = [change for change in changes if change["change"] != "unchanged"]
    show(*columns([row_of(change) for change in changed]))
    if len(changes) > 1 or not changed:
        show(f"{tally(changes)}.")
    show(*(styled(line, "dim") for line in applied["snapshot"]))
    if stopped:
        show_switches(changes)


def row_of(change: Json) -> list[Cell]:
    done = change["change"]
    version = f"version {change['version']}" if done in ("created", "updated") else ""
    return [styled(done, STYLES.get(done, "")), what_changed(change), styled(version, "dim")]
