"""Writes which tables jobs read and write, and the rows of those tables.

The caller holds the workspace's lock.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import (
    Column,
    ColumnElement,
    Table,
    Text,
    delete,
    exists,
    func,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from headrace.sql_lineage.table_ids import id_of
from headrace.store.db.query import Batch, Query, any_of, given, storable
from headrace.store.table_lookup import TableRef, resolve_tables
from headrace.store.tables import (
    NOW,
    among,
    database_aliases,
    datasets,
    job_lineages,
    table_edges,
    table_links,
    table_updates,
)
from headrace.store.tables.lineage import AT_APPLY, SO_FAR, LinkRole, link_writes
from headrace_api.definition_store.lineage.derive import JobLinks
from headrace_api.definition_store.store import DefinitionStore

LONGEST_LABEL = 600  # an index holds it
LONGEST_REASON = 500


class Part(NamedTuple):
    """What one source tells of a job: its definition, a run, or one item of a run."""

    definition_id: int
    job: str
    part: str


PARTS = Batch("parts", *job_lineages.c[Part._fields])
_stated = [each for each in datasets.c if each.name != "seen_at"]
DATASETS = Batch("seen", *_stated)
LINKS, EDGES = Batch("links", *table_links.c), Batch("edges", *table_edges.c)
LINEAGES = Batch("lineages", *list(job_lineages.c)[:-1], Column("connections", Text))
LABELS = Batch("labels", *datasets.c["id", "connection", "label", "folded"])


def of_parts(table: Table) -> list[ColumnElement[bool]]:
    return [table.c[name] == PARTS.c[name] for name in Part._fields]


def adding(table: Table, batch: Batch) -> Any:
    return insert(table).from_select(batch.names, select(batch.table))


_see = adding(datasets, DATASETS)
SEE = Query(
    _see.on_conflict_do_update(
        index_elements=["id"],
        set_={
            "seen_at": NOW,
            "is_view": _see.excluded.is_view
            | (datasets.c.is_view & _see.excluded["columns"].is_(None)),
            "columns": func.coalesce(_see.excluded["columns"], datasets.c["columns"]),
        },
    )
)
ADD_LINKS = Query(adding(table_links, LINKS).on_conflict_do_nothing())
ADD_EDGES = Query(adding(table_edges, EDGES).on_conflict_do_nothing())
_names = func.string_to_array(LINEAGES.c.connections, ",")
_lineages = insert(job_lineages).from_select(LINEAGES.names, select(*list(LINEAGES.c)[:-1], _names))
SET_LINEAGES = Query(
    _lineages.on_conflict_do_update(
        constraint=job_lineages.primary_key,
        set_={each.name: each for each in _lineages.excluded if not each.primary_key},
    )
)
FORGET = Query(
    delete(table_links)
    .where(*of_parts(table_links))
    .returning(table_links.c.table_id)
    .add_cte(delete(table_edges).where(*of_parts(table_edges)).cte("no_edges"))
    .add_cte(delete(job_lineages).where(*of_parts(job_lineages)).cte("no_lineages"))
)


def superseded(table: Table) -> Any:
    """What `apply` knew gives way to a whole run's findings, and a pattern to any run's."""
    found = exists().where(
        job_lineages.c.definition_id == table.c.definition_id,
        job_lineages.c.job == table.c.job,
        ~among(job_lineages.c.part, AT_APPLY),
        job_lineages.c.is_complete | (table.c.is_pattern & job_lineages.c.unknown.is_(None)),
    )
    return delete(table).where(*of_parts(table), found.correlate(table))


SUPERSEDE = Query(
    superseded(table_links)
    .returning(table_links.c.table_id)
    .add_cte(superseded(table_edges).cte("no_edges"))
)
_these = datasets.c.id == any_of("ids", datasets.c.id)
PRUNE = Query(
    delete(datasets).where(
        _these,
        ~exists().where(table_links.c.table_id == datasets.c.id),
        ~exists().where(table_updates.c.table_id == datasets.c.id),
    )
)
_used_by = (
    select(table_links.c.connection)
    .where(table_links.c.table_id == datasets.c.id)
    .order_by(link_writes.desc(), table_links.c.connection != datasets.c.connection)
    .order_by(table_links.c.connection)
)
_reached_by = (
    select(database_aliases.c.connection)
    .where(
        database_aliases.c.workspace_id == datasets.c.workspace_id,
        database_aliases.c.database_id == datasets.c.database_id,
    )
    .order_by(~database_aliases.c.is_live, database_aliases.c.connection != datasets.c.connection)
    .order_by(database_aliases.c.connection)
)
_shown = func.coalesce(*(each.limit(1).scalar_subquery() for each in (_used_by, _reached_by)))
MISLABELLED = Query(
    select(datasets.c.id, _shown, datasets.c.name).where(_these, _shown != datasets.c.connection)
)
RELABEL = Query(
    update(datasets)
    .where(datasets.c.id == LABELS.c.id)
    .values({name: LABELS.c[name] for name in LABELS.names[1:]})
)
ALL_TABLES = Query(
    select(datasets.c.id).where(
        datasets.c.workspace_id == given("workspace", datasets.c.workspace_id)
    )
)


def labels_of(connection: str, name: str) -> tuple[str, str]:
    label = id_of(connection, name)[:LONGEST_LABEL]
    return label, label.casefold()


class Links:
    """Changes to one workspace's lineage. `finish` puts its tables' rows right after them."""

    def __init__(self, store: DefinitionStore) -> None:
        self._db, self._workspace = store.db, store.workspace
        self._touched: set[int] = set()

    async def see(
        self,
        tables: Iterable[TableRef],
        views: Collection[TableRef] = (),
        columns: Mapping[TableRef, Mapping[str, str]] | None = None,
    ) -> None:
        """Gives each a row."""
        columns = columns or {}
        rows = [
            (
                *(ref.key, self._workspace, ref.database_id, ref.kind, ref.connection, ref.name),
                *labels_of(ref.connection, ref.name),
                *(ref.is_pattern, ref in views),
                json.dumps(columns[ref]) if ref in columns else None,
            )
            for ref in {each.key: each for each in (*tables, *views, *columns)}.values()
        ]
        self._touched.update(row[0] for row in rows)
        if rows:
            await SEE.run(self._db, **DATASETS.of(rows))

    async def forget(self, parts: Collection[Part]) -> None:
        if parts:
            self._touched.update(id_ for (id_,) in await FORGET.all(self._db, **PARTS.of(parts)))

    async def put(self, found: Mapping[Part, JobLinks]) -> None:
        """Each takes the place of what its part said before, unless it only adds to that."""
        if not found:
            return
        await self.forget([each for each in found if each.part != SO_FAR])
        links: list[tuple[object, ...]] = []
        edges: list[tuple[object, ...]] = []
        lineages: list[tuple[object, ...]] = []
        for part, each in found.items():
            links += (link(part, LinkRole.READS, ref) for ref in each.reads)
            links += (link(part, LinkRole.WRITES, *write) for write in each.writes.items())
            edges += (
                (*part, one.key, other.key, one.is_pattern or other.is_pattern, json.dumps(pairs))
                for (one, other), pairs in each.edges.items()
            )
            unknown = storable(each.unknown and each.unknown[:LONGEST_REASON])
            facts = (each.digest, each.basis, each.is_complete, unknown)
            lineages.append((*part, *facts, ",".join(each.connections)))
        jobs = found.values()
        await self.see(
            (
                ref
                for each in jobs
                for group in (each.reads, *each.edges, each.writes)
                for ref in group
            ),
            {ref for each in jobs for ref in each.views},
        )
        await ADD_LINKS.run(self._db, **LINKS.of(links))
        await ADD_EDGES.run(self._db, **EDGES.of(edges))
        await SET_LINEAGES.run(self._db, **LINEAGES.of(lineages))
        at_apply = PARTS.of({each._replace(part=AT_APPLY) for each in found})
        self._touched.update(id_ for (id_,) in await SUPERSEDE.all(self._db, **at_apply))

    async def name(self, named: Mapping[int, Collection[TableRef]], by: str = AT_APPLY) -> None:
        """For each definition, all the tables that it names."""
        await self.forget([Part(id_, "", by) for id_ in named])
        await self.see(table for tables in named.values() for table in tables)
        rows = [
            link(Part(id_, "", by), LinkRole.NAMES, table)
            for id_, tables in named.items()
            for table in tables
        ]
        if rows:
            await ADD_LINKS.run(self._db, **LINKS.of(rows))

    async def touch_all(self) -> None:
        self._touched.update(
            i for (i,) in await ALL_TABLES.all(self._db, workspace=self._workspace)
        )

    async def finish(self) -> None:
        """A table is shown with its writer's connection, and goes if nothing is known of it."""
        if not (ids := list(self._touched)):
            return
        self._touched.clear()
        await PRUNE.run(self._db, ids=ids)
        if wrong := await MISLABELLED.all(self._db, ids=ids):
            rows = ((id_, shown, *labels_of(shown, name)) for id_, shown, name in wrong)
            await RELABEL.run(self._db, **LABELS.of(rows))


def link(
    part: Part, role: LinkRole, ref: TableRef, columns: list[str] | None = None
) -> tuple[object, ...]:
    written = json.dumps(columns) if columns else None
    return (*part, role, ref.key, ref.connection, ref.is_pattern, written)


async def name_tables(
    store: DefinitionStore, definition_id: int, ids: Iterable[str]
) -> dict[str, TableRef]:
    """Resolves all the ids that a definition holds. Their tables are kept while it does."""
    found, links = await resolve_tables(store.db, store.workspace, ids), Links(store)
    await links.name({definition_id: list(found.values())})
    await links.finish()
    return found
