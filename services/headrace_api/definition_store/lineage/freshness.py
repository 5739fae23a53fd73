"""Lists each declared table, and has the supervisor look at those with `fresh_within`."""

from collections.abc import Collection

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from headrace.definitions.kinds.table import Table
from headrace.sql_lineage.table_ids import id_of
from headrace.store.db.query import Batch, Query, any_of
from headrace.store.table_lookup import resolve_tables
from headrace.store.tables import NOW, among, definitions, table_freshness
from headrace_api.definition_store.lineage.links import Links
from headrace_api.definition_store.store import DefinitionStore

VERSIONS = Query(
    select(definitions.c.id, definitions.c.version_id).where(
        definitions.c.id == any_of("ids", definitions.c.id), among(definitions.c.kind, "Table")
    )
)
NEW = Batch("new", *table_freshness.c["definition_id", "workspace_id", "name", "within"])
_insert = insert(table_freshness).from_select(NEW.names, select(NEW.table))
WATCH = Query(
    _insert.on_conflict_do_update(
        constraint=table_freshness.primary_key,
        set_={"name": _insert.excluded.name, "within": _insert.excluded.within, "due_at": NOW},
    )
)
FORGET = Query(
    delete(table_freshness).where(
        table_freshness.c.definition_id == any_of("ids", table_freshness.c.definition_id)
    )
)


async def update_freshness(store: DefinitionStore, changed: Collection[int]) -> None:
    """`changed` have been saved or deleted, or name tables that have moved."""
    db, watched = store.db, []
    if not (rows := await VERSIONS.all(db, ids=list(changed))):
        return
    await store.cache.load(db, (version for _, version in rows if version))
    names = {}
    for id_, version in (row for row in rows if row["version_id"]):
        table = await store.cache.typed(db, Table, version)
        names[id_] = id_of(table.connection, table.table)
        if table.fresh_within:
            watched.append((id_, store.workspace, names[id_], table.fresh_within))
    found, links = await resolve_tables(db, store.workspace, names.values()), Links(store)
    declared = {id_: [found[name]] for id_, name in names.items() if name in found}
    await links.name({id_: declared.get(id_, []) for id_, _ in rows})
    await links.finish()
    await FORGET.run(db, ids=list({id_ for id_, _ in rows} - {each[0] for each in watched}))
    await WATCH.run(db, **NEW.of(watched))
