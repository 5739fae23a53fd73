"""Reads which workflows of a workspace can start which."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from sqlalchemy import func, select

from headrace.definitions.kinds.workflow import Workflow
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import among, datasets, definitions, table_links, upstream_inputs
from headrace.store.tables.lineage import AT_APPLY, link_writes
from headrace.store.version_cache import VersionCache
from headrace.upstream.graph import StartGraph

_workspace = given("workspace", definitions.c.workspace_id)
_owner, _source = definitions.alias("owner"), definitions.alias("source")
_writes_it = (table_links.c.table_id == upstream_inputs.c.table_id) & link_writes
SOURCES = Query(
    select(_owner.c.name, upstream_inputs.c.name, _source.c.name, table_links.c.job)
    .add_columns((table_links.c.part != AT_APPLY) & _source.c.summary["params"].is_not(None))
    .add_columns(upstream_inputs.c.table_id)
    .select_from(upstream_inputs)
    .join(_owner, _owner.c.id == upstream_inputs.c.definition_id)
    .outerjoin(table_links, _writes_it)
    .outerjoin(
        _source,
        _source.c.id == func.coalesce(upstream_inputs.c.source_id, table_links.c.definition_id),
    )
    .where(upstream_inputs.c.workspace_id == _workspace)
    .distinct()
)
# Until its first run, all that is known of a job may be that it writes `raw.*`.
PATTERNS = Query(
    select(definitions.c.name.label("workflow"), table_links.c.job)
    .add_columns(*datasets.c["database_id", "name"])
    .select_from(table_links.join(definitions))
    .join(datasets, datasets.c.id == table_links.c.table_id)
    .where(definitions.c.workspace_id == _workspace, table_links.c.is_pattern, link_writes)
)
INPUT_TABLES = Query(
    select(_owner.c.name.label("workflow"), upstream_inputs.c.name.label("input"))
    .add_columns(*datasets.c["database_id", "name"])
    .select_from(upstream_inputs.join(_owner))
    .join(datasets, datasets.c.id == upstream_inputs.c.table_id)
    .where(upstream_inputs.c.workspace_id == _workspace)
)
NAMING_OTHERS = Query(
    select(definitions.c.name, definitions.c.version_id).where(
        definitions.c.workspace_id == _workspace,
        among(definitions.c.kind, "Workflow"),
        func.array_to_string(definitions.c.mentions, " ", type_=definitions.c.name.type).contains(
            "Workflow/"
        ),
    )
)


class Source(NamedTuple):
    """A workflow, or one of its jobs, that updates an input."""

    dependant: str
    input: str
    workflow: str
    job: str | None
    may_vary: bool = False
    """It matches a pattern, or a run has found it in a workflow with parameters."""


async def sources_in(db: Db, workspace: int, *, possible: bool = True) -> list[Source]:
    """With `possible`, also the jobs that write tables by a pattern which matches the input."""
    rows = await SOURCES.all(db, workspace=workspace)
    found = [Source(*row[:5]) for row in rows if row[2]]
    has_tables = any(row["table_id"] is not None for row in rows)
    if possible and has_tables and (patterns := await PATTERNS.all(db, workspace=workspace)):
        found += _matches(patterns, await INPUT_TABLES.all(db, workspace=workspace))
    return found


def _matches(patterns: list[Row], inputs: list[Row]) -> Iterator[Source]:
    for pattern in patterns:
        for each in inputs:
            is_beside = each["database_id"] == pattern["database_id"]
            if is_beside and fnmatchcase(each["name"], pattern["name"]):
                writer = pattern["workflow"], pattern["job"]
                yield Source(each["workflow"], each["input"], *writer, may_vary=True)


async def start_graph(
    db: Db,
    versions: VersionCache,
    workspace: int,
    more: Iterable[Source] = (),
    *,
    possible: bool = True,
) -> StartGraph:
    """It is empty where no workflow has `upstream`. Without `possible`, it has what is certain."""
    graph, sources = StartGraph(), [*await sources_in(db, workspace, possible=possible), *more]
    rows = await NAMING_OTHERS.all(db, workspace=workspace) if sources else []
    await versions.load(db, (version for _, version in rows))
    for name, version in rows:
        for job in (await versions.typed(db, Workflow, version)).jobs:
            if job.child_workflow:
                graph.add_child(name, job.child_workflow)
    for each in sources:
        # A shared sub-workflow may write another table for each parent.
        if possible or not (each.may_vary and graph.parents[each.workflow]):
            graph.add_source(each.dependant, each.input, each.workflow)
    return graph
