"""Checks workflows that run with nobody there: on a schedule, or continuously."""

from collections.abc import Iterator

from headrace.checks.findings import Finding, KnownDefinitions, a_job_of, job_title, title
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import quoted


def check_unattended(
    document: Document, workflow: Workflow, known: KnownDefinitions
) -> Iterator[Finding]:
    if workflow.mode == "continuous":
        yield from _continuous(document, workflow)
    if workflow.schedules or workflow.upstream:
        trigger = "a schedule" if workflow.schedules else '"upstream"'
        for name in required_of(workflow, known):
            message = f"parameter {quoted(name)} needs a value, as the workflow has {trigger}"
            yield Finding(("params", name), message, advice="Nobody is there to give one")


def required_of(workflow: Workflow, known: KnownDefinitions) -> list[str]:
    """The parameters that each run must give."""
    if known.lacks("Workspace", "settings", "params"):
        return []
    return [
        name
        for name, each in workflow.params.items()
        if each.value is None
        and not (each.unset or each.constant)  # Those are refused anyway.
        and name not in known.catalog.params
    ]


def _continuous(document: Document, workflow: Workflow) -> Iterator[Finding]:
    start = f"{title(document)} is continuous, so it"
    for key in ("schedules", "events", "upstream"):
        if getattr(workflow, key):
            advice = "It runs from `headrace start` to `headrace stop`"
            yield Finding((key,), f'{start} takes no "{key}"', advice=advice)
    if (workflow.max_active_runs or 1) > 1:
        message = f"{start} has one run at a time"
        yield Finding(("max_active_runs",), message, advice='Remove "max_active_runs"')
    if len(workflow.jobs) > 1:
        message = f"{start} has one job, not {len(workflow.jobs):,}"
        yield Finding(("jobs", 1), message, advice="Give each its own workflow")
    for index, job in enumerate(workflow.jobs):
        subject = f"{job_title(document, index, job.name)} is in a continuous workflow, so it"
        if job.for_each is not None:
            yield Finding(("jobs", index, "for_each"), f'{subject} takes no "for_each"')
        if not job.has_runner:
            yield Finding(("jobs", index, "type"), f"{subject} cannot be {a_job_of(job.type)}")
