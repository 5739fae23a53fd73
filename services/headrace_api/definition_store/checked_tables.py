"""Keeps a row for each Table with checks, by which the supervisor finds those that bind a job."""

from collections.abc import Collection

from sqlalchemy import case, delete, select
from sqlalchemy.dialects.postgresql import insert

from headrace.definitions.kinds.table import Table
from headrace.sql_lineage.table_ids import id_of
from headrace.store.db.query import Batch, Query, any_of, given
from headrace.store.table_lookup import resolve_tables
from headrace.store.tables import among, checked_tables, definitions
from headrace_api.definition_store.store import DefinitionStore

TABLES = Query(
    select(definitions.c.id, definitions.c.version_id).where(
        definitions.c.id == any_of("ids", definitions.c.id), among(definitions.c.kind, "Table")
    )
)
REMOVE = Query(
    delete(checked_tables).where(
        checked_tables.c.definition_id == any_of("ids", checked_tables.c.definition_id)
    )
)
NEW = Batch(
    "new",
    *checked_tables.c["definition_id", "database_id", "table_id", "connection", "version_id"],
)
_added = insert(checked_tables).from_select(
    [*NEW.names, "workspace_id"],
    select(NEW.table, given("workspace", checked_tables.c.workspace_id)),
)
_is_same_table = checked_tables.c.table_id == _added.excluded.table_id
SAVE = Query(
    _added.on_conflict_do_update(
        index_elements=["definition_id"],
        set_={name: _added.excluded[name] for name in (*NEW.names, "known_good")}
        | {"rows": case((_is_same_table, checked_tables.c.rows))},
    )
)


async def update_checked_tables(store: DefinitionStore, ids: Collection[int]) -> None:
    """`ids` are of definitions that have changed, or whose connection leads elsewhere now."""
    db, found = store.db, await TABLES.all(store.db, ids=list(ids))
    await store.cache.load(db, (version for _, version in found if version))
    live = [
        (id_, version, table)
        for id_, version in found
        if version and (table := await store.cache.typed(db, Table, version)).checks
    ]
    typed = {id_: id_of(table.connection, table.table) for id_, _, table in live}
    refs = await resolve_tables(db, store.workspace, typed.values())
    rows = [
        (id_, ref.database_id, ref.key, table.connection, version)
        for id_, version, table in live
        if (ref := refs.get(typed[id_]))
    ]
    if gone := {id_ for id_, _ in found} - {row[0] for row in rows}:
        await REMOVE.run(db, ids=list(gone))
    if rows:
        await SAVE.run(db, workspace=store.workspace, **NEW.of(rows))
