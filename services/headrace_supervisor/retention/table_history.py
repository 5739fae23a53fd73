"""Deletes old updates of users' tables, and the tables that nothing uses any more."""

from datetime import timedelta

from sqlalchemy import exists

from headrace.store.tables import among, datasets, table_links, table_updates
from headrace.store.tables.lineage import UpdateKind
from headrace_supervisor.retention.batches import CUTOFF, deleting

FOLLOWERS_KEPT = timedelta(days=1)  # a follower may record one every second

_this, _later = table_updates.c, table_updates.alias("later")
_is_old = _this.at < CUTOFF
# A table that is in use keeps its last update, and the one that says how fresh it is.
_is_outdone = exists().where(_later.c.table_id == _this.table_id, _later.c.id > _this.id) & (
    _this.fresh_as_of.is_(None)
    | exists().where(
        _later.c.table_id == _this.table_id,
        _later.c.fresh_as_of >= _this.fresh_as_of,
        (_later.c.fresh_as_of > _this.fresh_as_of) | (_later.c.id > _this.id),
    )
)
_is_unused = ~exists().where(table_links.c.table_id == _this.table_id)

old_updates = deleting(table_updates, _is_old, _is_outdone | _is_unused)
followers_updates = deleting(
    table_updates, _is_old, among(_this.kind, UpdateKind.FOLLOWER), _is_outdone
)
unused_tables = deleting(
    datasets,
    ~exists().where(table_links.c.table_id == datasets.c.id),
    ~exists().where(_this.table_id == datasets.c.id),
)
