"""Snapshots that no version or run needs, and the packs that only they had contents in."""

from collections.abc import AsyncIterator
from datetime import timedelta

from sqlalchemy import delete, exists, func, or_, select
from sqlalchemy.dialects.postgresql import insert

from headrace.store.db.database import Database
from headrace.store.db.query import Query, given
from headrace.store.tables import (
    among,
    definitions,
    loose_bytes,
    runs,
    snapshot_packs,
    snapshots,
    versions,
    workspaces,
)
from headrace.store.version_cache import is_defined
from headrace_supervisor.retention.batches import CUTOFF
from headrace_supervisor.retention.drafts import pins_script

_is_run = exists().where(
    runs.c.definition_id == definitions.c.id, runs.c.version_id == versions.c.id
)
_is_used = among(definitions.c.kind, "Script") & exists().where(
    runs.c.workspace_id == definitions.c.workspace_id, pins_script
).correlate(definitions, versions)
# A deleted definition's versions stay, but its code is kept only as long as its runs.
_is_needed = exists().where(
    versions.c.snapshot == snapshots.c.digest,
    definitions.c.id == versions.c.definition_id,
    definitions.c.workspace_id == snapshots.c.workspace_id,
    or_(
        is_defined,
        versions.c.number.is_(None),
        definitions.c.updated_at >= CUTOFF,
        _is_run.correlate(definitions, versions),
        _is_used,
    ),
)
WITH_UNNEEDED = Query(select(snapshots.c.workspace_id).where(~_is_needed).distinct())
_workspace = given("workspace", workspaces.c.id)
LOCK = Query(
    select(workspaces.c.id)
    .where(workspaces.c.id == _workspace)
    .with_for_update(key_share=True, skip_locked=True)
)
_its_own = snapshots.c.workspace_id == _workspace
SNAPSHOTS = Query(delete(snapshots).where(_its_own, ~_is_needed).returning(snapshots.c.digest))
_unused = (
    select(snapshot_packs.c.id)
    .where(snapshot_packs.c.workspace_id == _workspace)
    .except_(select(func.unnest(snapshots.c.packs)).where(_its_own))
)
_gone = delete(snapshot_packs).where(snapshot_packs.c.id.in_(_unused))
PACKS = Query(
    insert(loose_bytes)
    .from_select(["key"], select(_gone.returning(snapshot_packs.c.key).cte("gone")))
    .on_conflict_do_nothing()
)


async def unused_snapshots(database: Database, kept: timedelta) -> AsyncIterator[int]:
    async with database.connection() as db:
        rows = await WITH_UNNEEDED.all(db, kept=kept)
    for (workspace,) in rows:
        gone = []
        async with database.transaction() as db:
            # Every save holds this lock, so none is about to use what goes.
            if await LOCK.value(db, workspace=workspace):
                gone = await SNAPSHOTS.all(db, workspace=workspace, kept=kept)
                await PACKS.run(db, workspace=workspace)
        yield len(gone)
