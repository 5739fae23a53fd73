"""`headrace diff`: what `apply` would change."""

from typing import Annotated

from typer import Exit, Option

from headrace_cli.apply.request import (
    Stopped,
    send_files,
    show_diff,
    show_switches,
    tally,
    what_changed,
)
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Paths, Prune, Source, Values, Workspace
from headrace_cli.terminal.layout import show, styled
from headrace_cli.terminal.text import say_json


def command(
    paths: Paths,
    exit_code: Annotated[
        bool, Option("--exit-code", help="Exit with 1 if anything would change.")
    ] = False,
    stopped: Stopped = False,
    prune: Prune = False,
    values: Values = None,
    source: Source = None,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """It makes every check that `apply` makes, and saves nothing."""
    client = Client(workspace)
    changes = send_files(
        client,
        paths,
        values=values,
        source=source,
        prune=prune,
        draft=False,
        stopped=stopped,
        dry_run=True,
    )
    changed = [change for change in changes if change["change"] != "unchanged"]
    if as_json:
        say_json({"items": changes})
    else:
        for change in changed:
            show(styled(f"{what_changed(change)} would be {change['change']}", "bold"))
            show_diff(change["diff"])
            show("")
        show(f"After an apply: {tally(changes)}." if changed else "No changes.")
        if stopped:
            show_switches(changes)
    raise Exit(exit_code and bool(changed))
