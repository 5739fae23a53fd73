"""Explains why a table is stale, by the causes that lie furthest upstream."""

from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import func, select

from headrace.access.roles import Role
from headrace.definitions.kinds.workspace import Workspace
from headrace.store.db.query import Query, Row, given
from headrace.store.freshness import VIEWS_AS_OF, age_in_words
from headrace.store.table_lookup import fresh_as_of, resolve_tables
from headrace.store.tables import NOW, datasets, table_freshness
from headrace.store.version_cache import DEFAULT_SETTINGS
from headrace_api.freshness.causes import MOST_NODES, Cause, CauseSearch
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.lineage.tables import TableId
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import not_found
from headrace_api.workflows.why import Why

MOST_CAUSES = 5

router = new_router("tables")

_table = given("table", table_freshness.c.table_id)
_watched = select(table_freshness).where(table_freshness.c.table_id == _table).subquery()
STANDING = Query(
    select(
        NOW.label("now"),
        func.min(_watched.c.within).label("within"),
        func.greatest(func.max(_watched.c.as_of), fresh_as_of(_table)).label("as_of"),
        func.min(_watched.c.stale_since).label("stale_since"),
        select(datasets.c.id).where(datasets.c.id == _table).exists().label("is_known"),
    )
)


class TableWhy(Why, use_attribute_docstrings=True):
    """`reasons` has all of it in words."""

    causes: list[Cause]
    """The likeliest first."""


@router.get("/table/why")
@needs(Role.VIEWER)
async def why_table(caller: TheCaller, id: TableId) -> TableWhy:
    """How fresh it is, and what keeps it or the tables upstream of it from being updated."""
    async with caller.definition_store() as store:
        db = store.db
        ref = (await resolve_tables(db, caller.workspace, [id])).get(id)
        row = await STANDING.one(db, table=ref.key) if ref else None
        if not (ref and row and (row["is_known"] or row["within"])):
            raise not_found(f'table "{id}"')
        found = await store.cache.newest(db, caller.workspace, Workspace, [DEFAULT_SETTINGS.name])
        zone = ZoneInfo(found.get(DEFAULT_SETTINGS.name, DEFAULT_SETTINGS).timezone)
        under = [time for _, time in await VIEWS_AS_OF.all(db, tables=[ref.key])]
        as_of = max(filter(None, (row["as_of"], *under)), default=None)
        search = CauseSearch(store, row["now"])
        causes = await search.causes_of(ref.key, ref.id, is_stale=bool(row["stale_since"]))
    lines = [headline(ref.id, row, as_of and as_of.astimezone(zone))]
    for cause in causes[:MOST_CAUSES]:
        lines += (*cause.way, cause.text)
    if len(causes) > MOST_CAUSES:
        lines.append(f"There are {len(causes) - MOST_CAUSES} more causes.")
    if search.is_cut:
        lines.append(f"Only the nearest {MOST_NODES} tables and workflows were looked at.")
    elif not causes:
        lines.append("Nothing upstream of it has failed, is stopped or is waiting.")
    return TableWhy(reasons=list(dict.fromkeys(lines)), causes=causes[:MOST_CAUSES])


def headline(table: str, row: Row, as_of: datetime | None) -> str:
    if row["within"]:
        state = "stale" if row["stale_since"] else "fresh" if as_of else "not stale yet"
        return f"{table} is {state}: {age_in_words(as_of, row['within'])}."
    age = (
        f"was last updated for {as_of.isoformat(timespec='seconds')}"
        if as_of
        else "has had no update"
    )
    return f"{table} {age}. No Table says how fresh it must be."
