"""Links a workflow to the tables that its `wait` jobs name, so that it is downstream of them."""

from collections.abc import Collection
from itertools import chain

from sqlalchemy import select

from headrace.definitions.jobs.wait import WaitJob
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.template_fields import is_plain
from headrace.store.db.query import Query, any_of
from headrace.store.table_lookup import resolve_tables
from headrace.store.tables import among, definitions
from headrace_api.definition_store.lineage.links import Links
from headrace_api.definition_store.store import DefinitionStore

WAITS = "waits"
WORKFLOWS = Query(
    select(definitions.c.id, definitions.c.version_id).where(
        definitions.c.id == any_of("ids", definitions.c.id), among(definitions.c.kind, "Workflow")
    )
)


async def link_awaited_tables(store: DefinitionStore, changed: Collection[int]) -> None:
    db, links = store.db, Links(store)
    rows = await WORKFLOWS.all(db, ids=list(changed))
    await store.cache.load(db, (version for _, version in rows if version))
    awaited: dict[int, list[str]] = {id_: [] for id_, _ in rows}
    for id_, version in (row for row in rows if row["version_id"]):
        workflow = await store.cache.typed(db, Workflow, version)
        waits = (job for job in workflow.jobs if isinstance(job, WaitJob))
        awaited[id_] = [job.table for job in waits if job.table and is_plain(job.table)]
    found = await resolve_tables(db, store.workspace, chain(*awaited.values()))
    named = {id_: [found[each] for each in own if each in found] for id_, own in awaited.items()}
    await links.name(named, WAITS)
    await links.finish()
