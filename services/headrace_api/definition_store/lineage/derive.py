"""What workflows read and write as far as their definitions tell. It changes nothing."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import structlog

from headrace.definitions.catalog import Catalog
from headrace.definitions.jobs.job import Job
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.sections.stated_lineage import stated_connections
from headrace.job_lineage.workflow import workflow_lineage
from headrace.runs.watermarks import digest
from headrace.sql_lineage.model import Dataset, Lineage, Unknown
from headrace.sql_lineage.table_ids import full_name, name_of
from headrace.sqltext.dialects import dialect_of
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Row, storable
from headrace.store.table_lookup import TableRef, aliases_of, namespace_in, table_ref
from headrace.store.version_cache import DEFAULT_SETTINGS
from headrace_api.definition_store.lineage.connections import rendered
from headrace_api.definition_store.store import DefinitionStore

SAYS_NOTHING = {"description", "after", "retry", "timeout", "pool", "alerts", "max_parallel"}
UNREADABLE = Lineage(unknown=(Unknown("a definition that could not be read"),))

log = structlog.get_logger()


@dataclass(slots=True)
class JobLinks:
    """A job's lineage, or that of one of its attempts, by the store's keys."""

    reads: set[TableRef] = field(default_factory=set)
    writes: dict[TableRef, list[str] | None] = field(default_factory=dict)
    """With the columns that it writes, if all of them are known."""
    edges: dict[tuple[TableRef, TableRef], list[tuple[str, str]]] = field(default_factory=dict)
    """From a source to a target, with the pairs of their columns."""
    views: set[TableRef] = field(default_factory=set)
    unknown: str | None = None
    """Why it may write more."""
    connections: list[str] = field(default_factory=list)
    basis: str = ""
    digest: str = ""
    is_complete: bool = False


async def derive(
    store: DefinitionStore,
    vault: Vault,
    workflows: Collection[Workflow],
    catalog: Catalog | None = None,
) -> dict[str, dict[str, JobLinks]]:
    """By workflow and job. Tables on a connection that is not stored yet are left out."""
    known = await as_runs_see_it(store, vault, catalog or await store.catalog(workflows))
    aliases = await aliases_of(store.db, store.workspace)
    return await asyncio.to_thread(
        lambda: {each.name: of_workflow(each, known, aliases) for each in workflows}
    )


async def as_runs_see_it(store: DefinitionStore, vault: Vault, catalog: Catalog) -> Catalog:
    """With its databases' URLs rendered, and the schemas that their sessions were found to use."""
    aliases = await aliases_of(store.db, store.workspace)
    settings = catalog.workspace or DEFAULT_SETTINGS
    connections = dict(catalog.connections)
    for name, each in (await rendered(store, vault, connections.values(), settings)).items():
        if dialect_of(each.url):  # another's URL becomes part of an id, so it keeps its templates
            connections[name] = with_found_schemas(each, aliases.get(name))
    return replace(catalog, connections=connections)


def with_found_schemas(connection: Connection, alias: Row | None) -> Connection:
    if not (alias and alias["found_schemas"]):
        return connection
    path = ",".join(f'"{each}"' for each in alias["found_schemas"])
    return connection.model_copy(update={"options": connection.options | {"currentschema": path}})


def of_workflow(
    workflow: Workflow, catalog: Catalog, aliases: Mapping[str, Row]
) -> dict[str, JobLinks]:
    try:
        found = workflow_lineage(workflow, catalog)
    except Exception:  # which must not keep the workflow from being saved
        log.exception("cannot work out a workflow's lineage", workflow=workflow.name)
        found = {job.name: UNREADABLE for job in workflow.jobs}
    links = {}
    for job in workflow.jobs:
        links[job.name] = each = links_of(found[job.name], aliases)
        script = catalog.scripts.get(job.stored_script or "")
        named = job.connection_names() + ([script.connection or ""] if script else [])
        named += [use.written for use in stated_connections(job)]
        each.connections = sorted({name for name in named if name and name in aliases})
        each.basis = basis_of(workflow, job, script)
        edges = sorted(each.edges.items())
        told = [sorted(each.reads), sorted(each.writes.items()), edges, each.unknown]
        each.digest = digest([each.basis, told])
    return links


def basis_of(workflow: Workflow, job: Job, script: Script | None) -> str:
    """What a run has found holds for as long as this is the same."""
    text = job.model_dump_json(exclude=SAYS_NOTHING, exclude_defaults=True)
    used = {key: each.value for key, each in workflow.params.items() if key in text or script}
    return digest([text, script and [script.text, script.connection], used])


def links_of(lineage: Lineage, aliases: Mapping[str, Row]) -> JobLinks:
    def ref_of(dataset: Dataset) -> TableRef | None:
        if not (alias := aliases.get(dataset.connection)):
            return None
        name = storable(name_of(dataset, namespace_in(alias).dialect)) or ""
        name = full_name(dataset.kind, dataset.connection, name)
        is_pattern = dataset.is_pattern and dataset.kind == "table"
        return table_ref(alias, dataset.kind, name, is_pattern=is_pattern)

    reasons = [str(each) for each in lineage.unknown if each.may_write]
    links = JobLinks(reads=set(filter(None, map(ref_of, lineage.reads))))
    for dataset, write in lineage.writes.items():
        if not (target := ref_of(dataset)):
            reasons.append("only a run can tell its connection")
            continue
        is_whole = write.columns and not write.has_unknown_columns
        links.writes[target] = list(write.columns) if is_whole else None
        if write.view:
            links.views.add(target)
        for source in filter(None, map(ref_of, write.sources)):
            links.edges[source, target] = []
        for column, origins in write.columns.items():
            for origin in sorted(origins or ()):
                if found := ref_of(origin.dataset):
                    links.edges.setdefault((found, target), []).append((origin.column, column))
    links.unknown = reasons[0] if reasons else None
    return links
