"""Works out the lineage that no request has: of runs, of large changes, and of an older release."""

import time
from contextlib import suppress

import structlog
from asyncpg import LockNotAvailableError
from sqlalchemy import delete, exists, func, select, true

from headrace.service.loops import Wakeup, repeat
from headrace.store.crypto.vault import Vault
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Db, Query, given
from headrace.store.table_lookup import aliases_of
from headrace.store.tables import definitions, lineage_reports, lineage_versions, workspaces
from headrace.store.version_cache import VersionCache
from headrace_api.definition_store.lineage.links import Links
from headrace_api.definition_store.lineage.reports import take_reports
from headrace_api.definition_store.lineage.update import (
    NOTE_BEHIND,
    derive_live,
    store_derived,
    update_lineage,
)
from headrace_api.definition_store.store import DefinitionStore

PAUSE = 2.0
BETWEEN_SWEEPS = 60.0
BATCH = 50

log = structlog.get_logger()

_workspace = given("workspace", definitions.c.workspace_id)
_behind = (
    select(*definitions.c["id", "kind", "name", "version_id"])
    .join_from(lineage_versions, definitions)
    .where(lineage_versions.c.version_id.is_(None))
)
WITH_WORK = Query(
    _behind.with_only_columns(definitions.c.workspace_id).union(
        select(lineage_reports.c.workspace_id)
    )
)
BEHIND = Query(
    _behind.where(definitions.c.workspace_id == _workspace)
    .order_by(definitions.c.kind, definitions.c.id)  # connections come first
    .limit(BATCH)
)
REVISION = Query(
    select(func.sum(definitions.c.revision)).where(definitions.c.workspace_id == _workspace)
)
HAS_REPORTS = Query(select(exists().where(lineage_reports.c.workspace_id == _workspace)))
DROP_STRAY = Query(
    delete(lineage_reports).where(
        ~exists().where(workspaces.c.id == lineage_reports.c.workspace_id)
    )
)
BE_BRIEF = Query(select(func.set_config("lock_timeout", "2s", true())))


class LineageKeeper:
    def __init__(self, database: Database, versions: VersionCache, vault: Vault) -> None:
        self._database, self._versions, self._vault = database, versions, vault
        self._next_sweep = 0.0

    async def run(self) -> None:
        await repeat("lineage", self._turn, Wakeup(), OUTAGES)

    async def take_reports(self, db: Db, workspace: int) -> None:
        """A read calls it too, so that it shows a run that has just ended."""
        store = DefinitionStore(db, self._versions, workspace)
        has_more = await HAS_REPORTS.value(db, workspace=workspace)
        with suppress(LockNotAvailableError):  # a long apply must not hold up reads
            while has_more:
                async with db.transaction():
                    await BE_BRIEF.run(db)
                    await store.lock()
                    has_more = await take_reports(store, self._vault)

    async def _turn(self) -> float:
        async with self._database.connection() as db:
            if time.monotonic() > self._next_sweep:  # for what another release has stored
                await NOTE_BEHIND.run(db)
                await DROP_STRAY.run(db)
                self._next_sweep = time.monotonic() + BETWEEN_SWEEPS
            is_busy = False
            for (workspace,) in await WITH_WORK.all(db):
                try:
                    if await self._catch_up(DefinitionStore(db, self._versions, workspace)):
                        is_busy = True
                    else:
                        await self.take_reports(db, workspace)
                except OUTAGES:
                    raise
                except Exception:  # the other workspaces go on
                    log.exception("cannot bring lineage up to date", workspace=workspace)
        return 0 if is_busy else PAUSE

    async def _catch_up(self, store: DefinitionStore) -> bool:
        """Whether there was anything to do. It parses with no lock held."""
        db, workspace = store.db, store.workspace
        before = await self._state(store)
        if not (rows := await BEHIND.all(db, workspace=workspace)):
            return False
        others = [row["id"] for row in rows if row["kind"] != "Workflow" or not row["version_id"]]
        if others or not before[1]:
            async with db.transaction():
                await store.lock()
                changed = others or [rows[0]["id"]]
                await update_lineage(store, self._vault, changed, may_parse=False)
            return True
        derived = await derive_live(store, self._vault, rows)
        async with db.transaction():
            await store.lock()
            if await self._state(store) == before:
                await store_derived(store, links := Links(store), rows, derived)
                await links.finish()
        return True

    async def _state(self, store: DefinitionStore) -> tuple[object, object]:
        revision = await REVISION.value(store.db, workspace=store.workspace)
        return revision, await aliases_of(store.db, store.workspace)
