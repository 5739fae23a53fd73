"""`headrace rerun`: new attempts in the same run."""

from typing import Annotated

from typer import Option

from headrace_cli.client import Client, Json
from headrace_cli.errors import CommandError, Misuse
from headrace_cli.finding import find_run
from headrace_cli.following import hand_over
from headrace_cli.options import AsJson, Detach, Run, Workspace
from headrace_cli.steering import steer


def command(
    run: Run,
    jobs: Annotated[
        list[str] | None, Option("--job", metavar="JOB", help="This job. Repeat it for more.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Every job.")] = False,
    alone: Annotated[bool, Option("--no-downstream", help="Not the jobs after them.")] = False,
    latest: Annotated[
        bool, Option("--latest", help="With the newest version, in place of the run's own.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
    workspace: Workspace = None,
) -> None:
    """The run keeps its id, its input, its plan time and its earlier attempts."""
    if jobs and everything:
        raise Misuse("give --job or --all, not both")
    client = Client(workspace)
    route = find_run(client, run)
    if not jobs and not everything:
        require_failure(client.get(route))
    view = steer(
        client,
        route,
        "rerun",
        jobs=jobs or ("all" if everything else "failed"),
        downstream=not alone,
        version="latest" if latest else "same",
    )
    hand_over(client, view, detach=detach, as_json=as_json)


def require_failure(run: Json) -> None:
    if all(job["state"] in ("succeeded", "skipped") for job in run["jobs"]):
        raise CommandError("no job has failed. Choose jobs with --job JOB, or --all")
