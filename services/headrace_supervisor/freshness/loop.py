"""Looks at each table when its deadline comes. Its row's lock makes each alert happen once."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

import structlog
from sqlalchemy import func, select, update

from headrace.definitions.kinds.table import Table
from headrace.service.loops import Wakeup, repeat
from headrace.store.alerts import AlertContent, notifiers_for, raise_alert_to
from headrace.store.db.database import OUTAGES, Database
from headrace.store.db.query import Batch, Db, Query, Row, any_of
from headrace.store.freshness import VIEWS_AS_OF, age_in_words
from headrace.store.launch.targets import TARGETS
from headrace.store.table_lookup import fresh_as_of, resolve_tables
from headrace.store.tables import NOW, table_freshness, table_links, watches
from headrace.store.tables.lineage import link_writes
from headrace.store.version_cache import VersionCache
from headrace.store.watches.replication_slots import slot_view, slots
from headrace.store.watches.watch import in_workspace
from headrace_supervisor.freshness.decide import standing

BATCH = 100
TICK = 1.0

DUE = Query(
    select(table_freshness, NOW.label("now"))
    .where(table_freshness.c.due_at <= func.now())
    .order_by(table_freshness.c.due_at)
    .limit(BATCH)
    .with_for_update(key_share=True, skip_locked=True)
)
ASKED = Batch("asked", table_freshness.c.table_id)
AS_OF = Query(select(ASKED.c.table_id, fresh_as_of(ASKED.c.table_id)))
SLOTS = Query(slots.where(in_workspace))
WRITERS = Query(
    select(*table_links.c["definition_id", "job", "table_id"]).where(
        table_links.c.table_id == any_of("tables", table_links.c.table_id),
        table_links.c.definition_id == any_of("workflows", watches.c.definition_id),
        link_writes,
    )
)
_CHANGED = ("definition_id", "table_id", "since", "as_of", "stale_since", "due_at")
SEEN = Batch("seen", *table_freshness.c[_CHANGED])
STORE = Query(
    update(table_freshness)
    .where(table_freshness.c.definition_id == SEEN.c.definition_id)
    .values({name: SEEN.c[name] for name in _CHANGED[1:]})
)

log = structlog.get_logger()


class Freshness:
    def __init__(self, database: Database, versions: VersionCache, alerts: Wakeup) -> None:
        self._database = database
        self._versions = versions
        self._alerts = alerts

    async def run(self) -> None:
        await repeat("freshness", self._run_once, Wakeup(), OUTAGES)

    async def _run_once(self) -> float:
        async with self._database.transaction() as db:
            due = sorted(await DUE.all(db), key=lambda row: row["workspace_id"])
            for workspace, rows in groupby(due, lambda row: row["workspace_id"]):
                await self._look(db, workspace, list(rows))
        if due:
            self._alerts.wake()
        return 0 if len(due) == BATCH else TICK

    async def _look(self, db: Db, workspace: int, rows: list[Row]) -> None:
        refs = await resolve_tables(db, workspace, (row["name"] for row in rows))
        keys = list({ref.key for ref in refs.values()})
        updated = {row[0]: row[1] for row in await AS_OF.all(db, **ASKED.of(zip(keys)))}
        views = {row[0]: row[1] for row in await VIEWS_AS_OF.all(db, tables=keys)}
        replicas = await caught_up(db, workspace, keys, rows[0]["now"])
        seen = []
        for row in rows:
            ref, now = refs.get(row["name"]), row["now"]
            key, name = (ref.key, ref.id) if ref else (None, row["name"])
            # Its connection may now lead to another database.
            since, as_of = (
                (now, None) if row["table_id"] not in (None, key) else (row["since"], row["as_of"])
            )
            as_of = max(filter(None, (as_of, updated.get(key), views.get(key))), default=None)
            as_of = as_of and max(as_of, replicas.get(key or 0) or as_of)
            found = standing(
                within=row["within"],
                since=since,
                as_of=as_of,
                stale_since=row["stale_since"],
                now=now,
                can_catch_up=key in replicas or key in views,
            )
            seen.append((row["definition_id"], key, since, as_of, *found[:2]))
            if found.news:
                await self._alert(db, row, name, found.news, as_of)
        await STORE.run(db, **SEEN.of(seen))

    async def _alert(self, db: Db, row: Row, name: str, news: str, as_of: datetime | None) -> None:
        target = await TARGETS.one(db, ids=[row["definition_id"]])
        try:
            table = await self._versions.typed(db, Table, target["version_id"])
            settings = await self._versions.settings(db, target["settings_id"])
        except (ValueError, KeyError):
            log.exception("cannot read a Table's alerts", table=name)
            return
        age = age_in_words(as_of and as_of.astimezone(ZoneInfo(settings.timezone)), row["within"])
        headline = "is stale" if news == "stale" else "is fresh again"
        content = AlertContent(news, headline, f"{age[0].upper()}{age[1:]}.", table=name)
        told = notifiers_for(table, settings, "stale") or notifiers_for(table, settings, "failed")
        await raise_alert_to(db, row["workspace_id"], "", told, content)


async def caught_up(
    db: Db, workspace: int, tables: list[int], now: datetime
) -> dict[int, datetime | None]:
    """For each replica among the tables, the time up to which it has its source's changes."""
    times = dict(slot_times(await SLOTS.all(db, workspace=workspace), now))
    workflows = [workflow for workflow, _ in times]
    writers = await WRITERS.all(db, tables=tables, workflows=workflows) if times else []
    return {
        table: times[workflow, job] for workflow, job, table in writers if (workflow, job) in times
    }


def slot_times(rows: list[Row], now: datetime) -> Iterator[tuple[tuple[int, str], datetime | None]]:
    for row in rows:
        slot, time = slot_view(row), None
        if slot.status == "in use" and slot.lag_seconds == 0 and not slot.error:
            time = now
        elif (
            slot.status in ("in use", "idle") and slot.measured_at and slot.lag_seconds is not None
        ):
            time = slot.measured_at - timedelta(seconds=slot.lag_seconds)
        yield (row["definition_id"], slot.job), time
