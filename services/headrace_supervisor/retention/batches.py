"""A rule deletes a small batch at a time, and passes over whatever another has locked."""

from collections.abc import AsyncIterator, Callable
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Delete,
    Interval,
    Table,
    bindparam,
    delete,
    func,
    literal_column,
    select,
)

from headrace.store.db.database import Database
from headrace.store.db.query import Query

BATCH = 200
CUTOFF = func.now() - bindparam("kept", type_=Interval)

Rule = Callable[[Database, timedelta], AsyncIterator[int]]
"""Takes how long its rows are kept, and yields how many each batch has deleted."""


def delete_batch(table: Table, *where: ColumnElement[bool]) -> Delete:
    place: ColumnElement[Any] = literal_column(f"{table.name}.ctid")
    chosen = select(place).select_from(table).where(*where).limit(BATCH).correlate(None)
    locked = chosen.with_for_update(of=table, skip_locked=True).scalar_subquery()
    return delete(table).where(place == func.any(func.array(locked)))


def repeating(query: Query) -> Rule:
    """The query returns a row for each that it has deleted."""

    async def rule(database: Database, kept: timedelta) -> AsyncIterator[int]:
        count = BATCH
        while count == BATCH:
            async with database.connection() as db:
                count = len(await query.all(db, kept=kept))
            yield count

    return rule


def deleting(table: Table, *where: ColumnElement[bool]) -> Rule:
    return repeating(Query(delete_batch(table, *where).returning(literal_column("1"))))
