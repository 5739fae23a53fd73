"""Lists a workspace's tables, and shows one with its columns and its updates."""

import json
from datetime import datetime
from typing import Annotated
from uuid import UUID

import fastapi
from pydantic import BaseModel
from sqlalchemy import BigInteger, Integer, Text, bindparam, exists, func, select

from headrace.access.roles import Role
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import (
    among,
    database_aliases,
    datasets,
    definitions,
    job_lineages,
    table_links,
    table_updates,
)
from headrace.store.tables.lineage import AT_APPLY, UpdateKind, link_writes
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import PAGE, IdCursor, Label, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search
from headrace_api.lineage.summaries import (
    DatasetKind,
    TableSummary,
    find_table,
    reading_lineage,
    summaries_of,
)
from headrace_api.permissions.route_roles import needs

router = new_router("tables")

RECENT = 20
TableId = Annotated[
    str, fastapi.Query(min_length=1, max_length=1000, description="Such as `dw/sales.orders`")
]


class TableColumn(BaseModel, use_attribute_docstrings=True):
    name: str
    type: str | None
    """As its database last reported it. Null if only a writer's definition names the column."""


class TableUpdate(BaseModel, use_attribute_docstrings=True):
    id: int
    at: datetime
    plan_time: datetime
    workflow: str
    job: str
    run: UUID
    rows: int | None
    kind: UpdateKind
    counts_downstream: bool


class UnknownWriter(BaseModel):
    workflow: str
    job: str
    reason: str


class TableDetail(TableSummary, use_attribute_docstrings=True):
    connections: list[str]
    """All that reach its database. Any of them may begin its id."""
    declarations: list[str]
    """The names of the Tables that declare it."""
    columns: list[TableColumn]
    updates: list[TableUpdate]
    """The latest few, newest first."""
    unknown_writers: list[UnknownWriter]
    """The jobs on its database whose writes cannot all be told."""


_table = bindparam("table", type_=BigInteger)
UPDATES = Query(
    select(table_updates, table_updates.c.run_id.label("run"), definitions.c.name.label("workflow"))
    .join_from(table_updates, definitions, definitions.c.id == table_updates.c.definition_id)
    .where(table_updates.c.table_id == _table)
    .where(table_updates.c.id < given("before", table_updates.c.id))
    .order_by(table_updates.c.id.desc())
    .limit(bindparam("most", type_=Integer))
)
_workspace = given("workspace", definitions.c.workspace_id)
CONNECTIONS = Query(
    select(database_aliases.c.connection)
    .where(
        database_aliases.c.workspace_id == _workspace,
        database_aliases.c.database_id == given("database", database_aliases.c.database_id),
        database_aliases.c.is_live,
        ~among(database_aliases.c.connection, ""),
    )
    .order_by(database_aliases.c.connection)
)
_found = job_lineages.alias("found")
_has_been_told = exists().where(
    _found.c.definition_id == job_lineages.c.definition_id,
    _found.c.job == job_lineages.c.job,
    ~among(_found.c.part, AT_APPLY),
)
is_still_unknown = job_lineages.c.unknown.is_not(None) & ~(
    among(job_lineages.c.part, AT_APPLY) & _has_been_told
)
UNKNOWN_WRITERS = Query(
    select(definitions.c.name.label("workflow"), job_lineages.c.job)
    .add_columns(func.min(job_lineages.c.unknown).label("reason"))
    .join_from(job_lineages, definitions)
    .where(
        definitions.c.workspace_id == _workspace,
        is_still_unknown,
        job_lineages.c.connections.overlap(given("names", job_lineages.c.connections)),
    )
    .group_by(definitions.c.name, job_lineages.c.job)
    .order_by(definitions.c.name, job_lineages.c.job)
)
DECLARATIONS = Query(
    select(definitions.c.name)
    .join_from(table_links, definitions)
    .where(table_links.c.table_id == _table, among(definitions.c.kind, "Table"))
    .order_by(definitions.c.name)
)
_written = table_links.c["columns"]
WRITTEN_COLUMNS = Query(
    select(_written.cast(Text))
    .distinct()
    .where(table_links.c.table_id == _table, link_writes, _written.is_not(None))
)


@router.get("/tables")
@needs(Role.VIEWER)
async def list_tables(
    caller: TheCaller,
    search: Search = "",
    kind: DatasetKind = "table",
    workflow: Label = None,
    limit: Limit = PAGE,
    cursor: str = "",
) -> Page[TableSummary]:
    """In the order of their ids. With `workflow`, only those that it reads or writes."""
    found = select(datasets.c.id).where(
        datasets.c.workspace_id == caller.workspace,
        datasets.c.kind == kind,
        datasets.c.label > cursor,
        *(func.strpos(datasets.c.folded, word) > 0 for word in search.casefold().split()),
    )
    if workflow:
        used = select(table_links.c.table_id).join_from(table_links, definitions)
        used = used.where(
            definitions.c.workspace_id == caller.workspace,
            among(definitions.c.kind, "Workflow"),
            definitions.c.name == workflow,
        )
        found = found.where(datasets.c.id.in_(used))
    async with reading_lineage(caller) as db:
        rows = await Query(found.order_by(datasets.c.label).limit(limit + 1)).all(db)
        tables = await summaries_of(db, [key for (key,) in rows])
    return page_of(list(tables.values()), limit, lambda table: table.id)


@router.get("/table")
@needs(Role.VIEWER)
async def read_table(caller: TheCaller, id: TableId) -> TableDetail:
    async with reading_lineage(caller) as db:
        row = await find_table(db, caller.workspace, id)
        key, workspace = row["id"], caller.workspace
        found = await CONNECTIONS.all(db, workspace=workspace, database=row["database_id"])
        names = [name for (name,) in found]
        unknown = await UNKNOWN_WRITERS.all(db, workspace=workspace, names=names)
        columns = json.loads(row["columns"] or "{}") or {
            name: None
            for (written,) in await WRITTEN_COLUMNS.all(db, table=key)
            for name in json.loads(written)
        }
        return TableDetail(
            **dict((await summaries_of(db, [key]))[key]),
            connections=names,
            declarations=[name for (name,) in await DECLARATIONS.all(db, table=key)],
            columns=[TableColumn(name=name, type=of or None) for name, of in columns.items()],
            updates=await updates_of(db, key, RECENT),
            unknown_writers=[UnknownWriter(**each) for each in unknown],
        )


@router.get("/table/updates")
@needs(Role.VIEWER)
async def list_table_updates(
    caller: TheCaller,
    id: TableId,
    limit: Limit = PAGE,
    cursor: IdCursor = None,
) -> Page[TableUpdate]:
    """Newest first."""
    async with reading_lineage(caller) as db:
        key = (await find_table(db, caller.workspace, id))["id"]
        return page_of(await updates_of(db, key, limit + 1, cursor), limit, lambda each: each.id)


async def updates_of(db: Db, key: int, most: int, before: int | None = None) -> list[TableUpdate]:
    rows = await UPDATES.all(db, table=key, most=most, before=before or 2**63 - 1)
    return [TableUpdate(**row) for row in rows]
