"""Checks a trigger on files: its pattern is sound and lasting, and is not the workflow's output."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from headrace.checks.findings import Finding
from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import Language
from headrace.definitions.file_patterns import FilePattern, pattern_fault
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.kinds.file import REMOTE, canonical
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.problems import Path, quoted
from headrace.definitions.sections.trigger import EventTrigger
from headrace.definitions.template_fields import templates_of
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Layers, Scope

TIMES = (datetime(2024, 7, 17, 12, tzinfo=UTC), datetime(2027, 2, 4, 5, 6, 7, tzinfo=UTC))
REFERENCE = re.compile(r"[$#]\{[^{}]*\}")
LASTING = "Write * in its place, so that a late file is found too"


def check_file_trigger(
    workflow: Workflow, trigger: EventTrigger, at: Path, subject: str, catalog: Catalog
) -> Iterator[Finding]:
    assert trigger.file is not None
    path, layers = (*at, "file"), Layers(workspace=catalog.params)
    if needs([(trigger.file, Language.PATTERN)], layers, catalog.variable_format).event:
        yield Finding(path, f'"file" of {subject} reads Event, which only a file will give')
        return
    texts = {rendered(trigger.file, layers, catalog, time) for time in TIMES}
    if len(texts) > 1:
        yield Finding(path, f'"file" of {subject} has a date', advice=LASTING)
    elif (text := texts.pop()) is None:
        return
    elif fault := pattern_fault(text):
        yield Finding(path, f"{subject} has the file {quoted(text)}, which {fault}")
    elif trigger.pool and not text.startswith(REMOTE):
        yield Finding((*at, "pool"), f'{subject} has "pool", but no executor looks for uploads')
    elif trigger.if_ is None and (job := own_writer(workflow, FilePattern(text), catalog)):
        message = f"{subject} takes what job {quoted(job)} writes, so each run would start another"
        yield Finding(path, message, advice="Write to another folder, or narrow the pattern")


def own_writer(workflow: Workflow, pattern: FilePattern, catalog: Catalog) -> str | None:
    layers = Layers(workflow=workflow.params, workspace=catalog.params)

    def example(reference: re.Match[str]) -> str:
        return rendered(reference[0], layers, catalog, TIMES[0]) or "x"

    for job in workflow.jobs:
        if isinstance(job, LoadJob) and job.if_ is None:
            texts = (text for _, text, language in templates_of(job.target) if language.is_file)
            if any(pattern.matches(canonical(REFERENCE.sub(example, text))) for text in texts):
                return job.name
    return None


def rendered(text: str, layers: Layers, catalog: Catalog, time: datetime) -> str | None:
    scope = Scope(
        workspace_id="0",
        workflow="",
        workflow_id="0",
        plan_time=time,
        variable_format=catalog.variable_format,
        params=layers,
    )
    with suppress(TemplateError):
        return Renderer(scope).render(text, Language.TEXT)
    return None
