"""Workflows with their jobs' lineage, and which jobs two versions have in common."""

import asyncio
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import Language
from headrace.definitions.jobs.job import Job, ProcessJob
from headrace.definitions.jobs.spark_app import SparkAppJob
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.template_fields import templates_of
from headrace.job_lineage.workflow import workflow_lineage
from headrace.sql_lineage.model import Dataset, Lineage
from headrace.store.crypto.vault import Vault
from headrace_api.definition_store.lineage.derive import as_runs_see_it
from headrace_api.definition_store.store import DefinitionStore

CHANGES_NO_JOB = {"jobs", "description", "tags", "alerts", "late_after", "snapshot"}


class Parsed(NamedTuple):
    workflow: Workflow
    catalog: Catalog
    lineage: dict[str, Lineage]

    def basis(self, job: Job) -> tuple[object, ...]:
        """All that decides what the job does."""
        snapshot = self.workflow.snapshot if is_script(job) else None
        connections = [self.catalog.connections.get(name) for name in job.connection_names()]
        script = self.catalog.scripts.get(job.stored_script or "")
        return job, script, connections, snapshot, self.lineage[job.name]

    def sql_of(self, job: Job) -> str:
        if script := self.catalog.scripts.get(job.stored_script or ""):
            return "" if is_script(job) else script.text
        languages = (Language.SQL, Language.PRQL)
        return "\n".join(text for _, text, language in templates_of(job) if language in languages)


async def parsed(
    store: DefinitionStore, vault: Vault, workflows: Iterable[Workflow], catalog: Catalog
) -> dict[str, Parsed]:
    known = await as_runs_see_it(store, vault, catalog)
    return await asyncio.to_thread(
        lambda: {w.name: Parsed(w, known, workflow_lineage(w, known)) for w in workflows}
    )


def is_script(job: Job) -> bool:
    return isinstance(job, ProcessJob | SparkAppJob)


def same_jobs(old: Parsed | None, new: Parsed | None) -> set[str]:
    if not (old and new):
        return set()
    if old.workflow.model_dump(exclude=CHANGES_NO_JOB) != new.workflow.model_dump(
        exclude=CHANGES_NO_JOB
    ):
        return set()
    bases = {job.name: old.basis(job) for job in old.workflow.jobs}
    return {job.name for job in new.workflow.jobs if bases.get(job.name) == new.basis(job)}


def left_empty(lineage: Lineage) -> Iterator[Dataset]:
    """The tables that a job makes, and is sure to put nothing in."""
    if lineage.has_unknown_writes or any(each.is_pattern for each in lineage.writes):
        return
    for dataset, write in lineage.writes.items():
        if write.is_created and not (write.columns or write.sources or write.has_unknown_columns):
            yield dataset
