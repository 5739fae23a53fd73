"""Keeps a row for each input of a workflow's `upstream`. An input that stays keeps its updates."""

from collections.abc import Collection

from sqlalchemy import case, delete, exists, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.sections.upstream import Upstream
from headrace.store.db.query import Batch, Query, Row, any_of, given
from headrace.store.tables import NOW, among, definitions, upstream_inputs
from headrace.store.upstream.arrivals import wake_upstream_loop
from headrace.store.upstream.inputs import inputs_of, lock_inputs
from headrace_api.definition_store.lineage.links import name_tables
from headrace_api.definition_store.store import DefinitionStore

_inputs = upstream_inputs.c
CONCERNED = Query(
    select(*definitions.c["id", "version_id"]).where(
        definitions.c.id == any_of("ids", definitions.c.id),
        among(definitions.c.kind, "Workflow"),
        definitions.c.summary["upstream"].is_not(None)
        | exists().where(_inputs.definition_id == definitions.c.id),
    )
)
DROP_OTHERS = Query(
    delete(upstream_inputs).where(
        _inputs.definition_id == given("workflow", _inputs.definition_id),
        ~(_inputs.name == any_of("names", _inputs.name)),
    )
)
NEW = Batch("new", *_inputs["definition_id", "workspace_id", "name", "table_id", "source_id"])
RESPELL = Query(
    update(upstream_inputs)
    .where(_inputs.id == given("input", _inputs.id))
    .values(name=given("new_name", _inputs.name))
)
_add = insert(upstream_inputs).from_select(NEW.names, select(NEW.table))
SET = Query(
    _add.on_conflict_do_update(
        index_elements=["definition_id", "name"],
        set_={name: _add.excluded[name] for name in ("table_id", "source_id")},
    )
)
LOOK_AGAIN = Query(
    update(upstream_inputs)
    .where(_inputs.definition_id == any_of("ids", _inputs.definition_id))
    .values(is_ready=True, since=case((_inputs.is_ready, _inputs.since), else_=NOW))
    .returning(wake_upstream_loop)
)


async def update_inputs(store: DefinitionStore, changed: Collection[int]) -> None:
    """`changed` have been saved, deleted, started or stopped, or name tables that have moved."""
    if rows := await CONCERNED.all(store.db, ids=list(changed)):
        await lock_inputs(store.db, store.workspace)
        for row in rows:
            await set_inputs(store, row)
        await LOOK_AGAIN.run(store.db, ids=[row["id"] for row in rows])


async def set_inputs(store: DefinitionStore, row: Row) -> None:
    db, upstream = store.db, Upstream()
    if row["version_id"]:
        upstream = (await store.cache.typed(db, Workflow, row["version_id"])).upstream or upstream
    tables = await name_tables(store, row["id"], upstream.tables)
    sources = await store.rows(("Workflow", name) for name in upstream.workflows)
    wanted = {
        name: (tables[name].key if name in tables else None, None) for name in upstream.tables
    }
    wanted |= {name: (None, sources["Workflow", name]["id"]) for name in upstream.workflows}
    # A table may stay under another id, as when its Connection is renamed.
    old = {each["name"]: each for each in await inputs_of(db, row["id"])}
    leaving = {each["table_id"]: each["id"] for name, each in old.items() if name not in wanted}
    for name, table in tables.items():
        if name not in old and (same := leaving.pop(table.key, None)):
            await RESPELL.run(db, input=same, new_name=name)
    await DROP_OTHERS.run(db, workflow=row["id"], names=list(wanted))
    new = ((row["id"], store.workspace, name, *ids) for name, ids in wanted.items())
    await SET.run(db, **NEW.of(new))
