"""`headrace jobs`: rank the slow and the flaky jobs."""

from typing import Annotated, Literal

from typer import Argument, Option

from headrace.client.api import Json, path
from headrace.client.lookup import find_definition
from headrace_cli.client import Client
from headrace_cli.filter_options import Tags, Until, filters
from headrace_cli.lists import Layout, show_list
from headrace_cli.options import AsJson, Limit, Workspace
from headrace_cli.terminal.text import say_json
from headrace_cli.terminal.times import duration

NONE = {
    "total": "No job has worked",
    "typical": "No job has succeeded",
    "growth": "No job with enough runs to compare has grown slower",
    "failures": "No job has failed",
    "flaky": "No job has failed and then passed",
}


def seconds(value: float | None) -> str:
    return "" if value is None else duration(value)


def growth_of(job: Json) -> str:
    if job["growth"] is None:
        return ""
    share = f" ({job['growth'] / job['typical_before']:+.0%})" if job["typical_before"] else ""
    return f"{'-' if job['growth'] < 0 else '+'}{duration(abs(job['growth']))}{share}"


LAYOUT: Layout = {
    "WORKFLOW": "workflow",
    "JOB": lambda job: job["job"] + (f" ({job['items']:,} items)" if job["items"] else ""),
    "RUNS": "runs",
    "TOTAL": lambda job: seconds(job["total"]),
    "TYPICAL": lambda job: seconds(job["typical"]),
    "GROWTH": growth_of,
    "FAILED": "failures",
    "FLAKY": "flaky",
    "LAST FAILED RUN": "last_failed_run",
}


def command(
    workflow: Annotated[
        str | None, Argument(metavar="WORKFLOW", help="Default: every workflow.")
    ] = None,
    by: Annotated[
        Literal["total", "typical", "growth", "failures", "flaky"], Option(help="What ranks them.")
    ] = "total",
    tag: Tags = None,
    since: Annotated[
        str | None,
        Option(metavar="TIME", help="24h, 30d, or a date or time in this zone. Default: 7d."),
    ] = None,
    until: Until = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """Over the runs that ended in the period, without drafts and trials. Waiting is not counted.

    TYPICAL is the median of the runs in which the job succeeded, and GROWTH is its change since
    the period before. FAILED counts the runs in which an attempt failed; FLAKY, those of them in
    which the job then passed.
    """
    client = Client(workspace)
    choice = filters(since, until, tag=tag, workflow=None if workflow is None else path(workflow))
    ranking = client.get("overview/jobs", by=by, limit=limit, **choice)
    if workflow and not ranking["items"]:
        find_definition(client, workflow)
    if as_json:
        say_json(ranking)
    else:
        show_list(ranking["items"], LAYOUT, False, f"{NONE[by]} in that period.")
