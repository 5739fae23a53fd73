"""Does a `wait` job wait for one thing, which can come?"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from headrace.checks.findings import Finding, KnownDefinitions, job_title
from headrace.definitions.jobs.wait import WaitJob
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import quoted
from headrace.schedules.wait_times import wait_until
from headrace.templates.scanner import is_plain

ANY_PLAN_TIME = datetime(2025, 1, 1, tzinfo=UTC)


def check_wait(
    document: Document, index: int, job: WaitJob, known: KnownDefinitions
) -> Iterator[Finding]:
    at, subject = ("jobs", index), job_title(document, index, job.name)
    is_whole = not document.has_gaps_in(*at)
    keys = [key for key in ("workflow", "until", "file") if getattr(job, key) is not None]
    if len(keys) > 1:
        message = f'{subject} has both "{keys[0]}" and "{keys[1]}"'
        yield Finding((*at, keys[1]), message, advice="Use one job for each")
    elif not keys and is_whole:
        yield Finding(at, f'{subject} needs "workflow", "until" or "file"')
    elif job.workflow is None and job.offset and is_whole:
        yield Finding((*at, "offset"), f'{subject} has an "offset" but no "workflow"')
    if job.until is not None and is_plain(job.until):
        try:
            wait_until(job.until, ANY_PLAN_TIME, "UTC")
        except ValueError as error:
            yield Finding((*at, "until"), f"in {subject}, {error}")
    if job.workflow is None:
        return
    path, other = (*at, "workflow"), known.catalog.workflows.get(job.workflow)
    if other is None:
        yield known.missing(path, f"{subject} waits for", "Workflow", job.workflow)
    elif other.name == document.definition.name:
        if job.offset >= timedelta(0) and not document.lacks(*at, "offset"):
            advice = 'For its previous run, give an "offset" below 0, such as -1d'
            yield Finding(path, f"{subject} waits for its own workflow", advice=advice)
    elif other.mode == "continuous":
        message = f"{subject} waits for {quoted(other.name)}, which is continuous and never ends"
        yield Finding(path, message)
