"""Reads which tables are stale, and asks the supervisor to look at one again."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, ScalarSelect, Update, case, func, select, update

from headrace.definitions.fields import format_duration
from headrace.store.db.query import Query, any_of
from headrace.store.table_lookup import fresh_as_of
from headrace.store.tables import NOW, datasets, table_edges, table_freshness
from headrace.store.tables.freshness import is_stale

count_of_stale = select(func.count()).where(is_stale)

_view_edges = table_edges.join(
    datasets, (datasets.c.id == table_edges.c.target_id) & datasets.c.is_view
)
_under = (
    select(table_edges.c.target_id.label("view_id"), table_edges.c.source_id)
    .select_from(_view_edges)
    .where(table_edges.c.target_id == any_of("tables", table_edges.c.target_id))
    .cte("under", recursive=True)
)
_under = _under.union(
    select(_under.c.view_id, table_edges.c.source_id).select_from(
        _view_edges.join(_under, _under.c.source_id == table_edges.c.target_id)
    )
)
VIEWS_AS_OF = Query(
    select(_under.c.view_id, func.max(fresh_as_of(_under.c.source_id))).group_by(_under.c.view_id)
)
"""A view's rows change with those of any table under it, which is no update of the view."""


def is_fresh(table_id: ColumnElement[int]) -> ScalarSelect[Any]:
    """Null if no Table says how fresh it must be, or while it awaits its first update."""
    has_update = func.coalesce(
        table_freshness.c.as_of, fresh_as_of(table_freshness.c.table_id)
    ).is_not(None)
    verdict = case((is_stale, False), (has_update, True))
    return (
        select(func.bool_and(verdict))
        .where(table_freshness.c.table_id == table_id)
        .scalar_subquery()
    )


def look_again(*where: ColumnElement[bool]) -> Update:
    """One that is locked is passed over: a stale table is also looked at from time to time."""
    found = select(table_freshness.c.definition_id).where(*where, is_stale)
    unlocked = found.with_for_update(key_share=True, skip_locked=True)
    return (
        update(table_freshness)
        .where(table_freshness.c.definition_id.in_(unlocked))
        .values(due_at=NOW)
    )


def age_in_words(as_of: datetime | None, within: timedelta) -> str:
    rule = f"it must be fresh within {format_duration(within)}"
    if as_of is None:
        return f"it has had no update, and {rule}"
    return f"its last update is for {as_of.isoformat(timespec='seconds')}, and {rule}"
