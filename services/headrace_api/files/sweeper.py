"""Deletes stored bytes that no version of a file, no snapshot and no attempt refers to.

Only keys that this database has noted are ever deleted. The store is not listed, so an api that is
pointed at an empty database, or at another installation's bucket, destroys nothing.
"""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import Interval, bindparam, delete, func, select, union_all
from sqlalchemy.dialects.postgresql import insert

from headrace.service.loops import Wakeup, repeat
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Batch, Db, Query, any_of
from headrace.store.files import BACKUP_LOCK
from headrace.store.tables import (
    NOW,
    attempt_files,
    file_has_attempt,
    file_versions,
    loose_bytes,
    snapshot_packs,
)
from headrace_api.files.storage import FileStore

BATCH = 100
PAUSE = 300.0
LONGEST_UPLOAD = timedelta(days=1)

KEYS = Batch("keys", loose_bytes.c.key)
MARK = Query(
    insert(loose_bytes)
    .from_select(["key", "due_at"], select(KEYS.c.key, NOW + bindparam("wait", type_=Interval)))
    .on_conflict_do_nothing()
)
DUE = Query(
    select(loose_bytes.c.key)
    .where(loose_bytes.c.due_at <= func.now())
    .order_by(loose_bytes.c.due_at)
    .limit(BATCH)
)
_these = loose_bytes.c.key == any_of("keys", loose_bytes.c.key)
TAKE = Query(delete(loose_bytes).where(_these).returning(loose_bytes.c.key))
_keys = any_of("keys", loose_bytes.c.key)
IN_USE = Query(
    union_all(
        select(file_versions.c.key).where(file_versions.c.key == _keys),
        select(snapshot_packs.c.key).where(snapshot_packs.c.key == _keys),
        select(attempt_files.c.key).where(attempt_files.c.key == _keys, file_has_attempt),
    )
)
_orphans = delete(attempt_files).where(~file_has_attempt).returning(attempt_files.c.key).cte()
LOOSEN_ORPHANS = Query(
    insert(loose_bytes).from_select(["key"], select(_orphans)).on_conflict_do_nothing()
)
NO_BACKUP = Query(select(func.pg_try_advisory_xact_lock_shared(BACKUP_LOCK)))


async def mark_for_sweep(db: Db, keys: Collection[str], wait: timedelta = timedelta()) -> None:
    if keys:
        await MARK.run(db, wait=wait, **KEYS.of((key,) for key in keys))


class Sweeper:
    def __init__(self, database: Database, files: FileStore) -> None:
        self._database = database
        self._files = files

    async def run(self) -> None:
        await repeat("sweeper", self.turn, Wakeup(), OUTAGES)

    async def sweep(self, keys: list[str]) -> bool:
        """Whether all are settled. A backup that is under way may still have to copy them."""
        async with self._database.transaction() as db:
            if not await NO_BACKUP.value(db):
                return False
            taken = [row["key"] for row in await TAKE.all(db, keys=keys)]
            used = {row["key"] for row in await IN_USE.all(db, keys=taken)}
            left = await self._files.delete(key for key in taken if key not in used)
            await mark_for_sweep(db, left, timedelta(seconds=PAUSE))
        return not left

    async def turn(self) -> float:
        """Sweeps a batch, and says how long to pause."""
        async with self._database.connection() as db:
            await LOOSEN_ORPHANS.run(db)
            keys = [row["key"] for row in await DUE.all(db)]
        return 0 if keys and await self.sweep(keys) else PAUSE
