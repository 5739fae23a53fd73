"""Finds the time zone in which the plan times of runs are shown."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from uuid import UUID

from headrace.definitions.kinds.workflow import Workflow
from headrace.store.db.query import Db, Row
from headrace.store.launch.targets import TARGETS
from headrace.store.version_cache import VersionCache


async def zones_of_runs(db: Db, versions: VersionCache, rows: Sequence[Row]) -> dict[UUID, str]:
    zones = {row["id"]: json.loads(row["pins"]).get("timezone") for row in rows}
    unpinned = [row for row in rows if not zones[row["id"]]]
    await versions.load(db, (row["version_id"] for row in unpinned))
    for row in unpinned:
        zones[row["id"]] = "UTC"
        with suppress(ValueError, KeyError):  # a run whose version is unreadable is still listed
            zones[row["id"]] = (await versions.plan(db, row["version_id"], row["pins"])).timezone
    return zones


async def zones_of_workflows(
    db: Db, versions: VersionCache, ids: Collection[int]
) -> dict[int, str]:
    """What a run by hand would get now. One that has been deleted has its workspace's."""
    targets = await TARGETS.all(db, ids=list(ids)) if ids else []
    newest = {target["id"]: target["version_id"] or target["draft_id"] for target in targets}
    await versions.load(db, filter(None, newest.values()))
    zones = {}
    for target in targets:
        settings = await versions.settings(db, target["settings_id"])
        zones[target["id"]] = settings.timezone
        if version := newest[target["id"]]:
            zones[target["id"]] = (await versions.typed(db, Workflow, version)).run_zone(settings)
    return zones
