"""`headrace show`: show a run and its jobs."""

from typing import Annotated

from typer import Option

from headrace.client.lookup import find_run
from headrace_cli.client import Client
from headrace_cli.options import AsJson, Run, Workspace
from headrace_cli.runs.approvals import pending_approvals, show_approval
from headrace_cli.runs.live_view import follow
from headrace_cli.runs.report import report, show_jobs
from headrace_cli.runs.status import heading
from headrace_cli.terminal.layout import show
from headrace_cli.terminal.text import say_json


def command(
    run: Run,
    following: Annotated[
        bool, Option("--follow", "-f", help="Until it ends. Exit with 1 unless it succeeds.")
    ] = False,
    everything: Annotated[bool, Option("--all", help="List every job of a big run.")] = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    client = Client(workspace)
    view = client.get(find_run(client, run))
    if following:
        follow(client, view, as_json)
    elif as_json:
        say_json(view)
    else:
        show(*heading(view), crop=True)
        show_jobs(view, everything)
        report(client, view)
        for approval in pending_approvals(client, view):
            show_approval(client, approval)
