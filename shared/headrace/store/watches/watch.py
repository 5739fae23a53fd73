"""One row of `watches`, which is read and written whole, under its lock."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from sqlalchemy import Boolean, ColumnElement, Update, bindparam, case, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.store.db.database import WATCHES, WORK
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import NOW, THIS_DATABASE, watches

Kind = Literal["trigger", "wait", "replication_slot"]

SEALED = "watch"
"""The label of its sealed value."""


@dataclass(slots=True)
class Watch:
    id: int
    workspace_id: int
    kind: Kind
    key: str
    now: datetime
    is_restored: bool
    definition_id: int
    attempt_id: int | None
    state: str
    sealed: bytes | None
    due_at: datetime | None
    is_woken: bool
    run_id: UUID | None
    errand: str | None
    began_at: datetime | None
    looked_at: datetime | None
    failures: int
    failing_since: datetime | None
    error: str | None
    alerted_at: datetime | None

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(**{each.name: row[each.name] for each in fields(cls)})

    def clear_failures(self) -> None:
        self.failures, self.failing_since, self.error, self.alerted_at = 0, None, None, None

    async def save(self, db: Db) -> None:
        values = {f"new_{name}": getattr(self, name) for name in _CHANGING}
        await SAVE.run(db, watch=self.id, is_restored=self.is_restored, **values)

    async def delete(self, db: Db) -> None:
        await DELETE.run(db, watch=self.id)


_names = [each.name for each in fields(Watch)]
_CHANGING = _names[_names.index("definition_id") :]
_whole = (watches, NOW.label("now"), (watches.c.home != THIS_DATABASE).label("is_restored"))

whole_watches = select(*_whole)
is_this_watch = watches.c.id == given("watch", watches.c.id)
in_workspace = watches.c.workspace_id == given("workspace", watches.c.workspace_id)
wake_watch_loop = func.pg_notify(WORK, WATCHES)

SAVE = Query(
    update(watches)
    .where(is_this_watch)
    .values({name: given(f"new_{name}", watches.c[name]) for name in _CHANGING})
    .values(home=case((bindparam("is_restored", type_=Boolean), 0), else_=THIS_DATABASE))
)
DELETE = Query(delete(watches).where(is_this_watch))
_stated = watches.c["workspace_id", "kind", "key", "definition_id", "attempt_id", "state"]
WOKEN = {"due_at": NOW, "is_woken": True}
# Gives the row that is there, if one is, locked and due.
OPEN = Query(
    insert(watches)
    .values({each: given(each.name, each) for each in _stated})
    .values(home=THIS_DATABASE)
    .on_conflict_do_update(index_elements=["workspace_id", "kind", "key"], set_=WOKEN)
    .returning(*_whole, wake_watch_loop)
)
BY_KEY = Query(
    whole_watches.where(
        in_workspace, *(each == given(each.name, each) for each in watches.c["kind", "key"])
    )
)
WAKE_LOOP = Query(select(wake_watch_loop))


def wake_watches(*where: ColumnElement[bool]) -> Update:
    chosen = select(watches.c.id).where(*where).order_by(watches.c.id).correlate(None)
    ids = func.array(chosen.with_for_update(key_share=True).scalar_subquery())
    return (
        update(watches)
        .where(watches.c.id == func.any(ids))
        .values(WOKEN)
        .returning(wake_watch_loop)
    )
