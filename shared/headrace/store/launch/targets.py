"""Finds the workflow or script to run, with the current versions of all that the run pins."""

import json

from sqlalchemy import func, select

from headrace.definitions.kinds.workflow import Workflow
from headrace.schedules.due_fires import timetables
from headrace.schedules.timetable import Timetable
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.tables import among, definitions, versions
from headrace.store.version_cache import VersionCache

_beside = definitions.alias("beside")
_in_its_workspace = (
    _beside.c.workspace_id == definitions.c.workspace_id,
    _beside.c.version_id.is_not(None),
)
_number = select(versions.c.number).where(versions.c.id == definitions.c.version_id)
_run_as = select(versions.c.run_as).where(versions.c.id == definitions.c.version_id)
_settings = select(_beside.c.version_id).where(
    *_in_its_workspace, among(_beside.c.kind, "Workspace")
)
_calendars = select(func.jsonb_object_agg(_beside.c.name, _beside.c.version_id)).where(
    *_in_its_workspace, among(_beside.c.kind, "Calendar")
)
targets = select(
    *definitions.c["id", "workspace_id", "name", "version_id", "draft_id", "stopped_by"],
    _number.scalar_subquery().label("number"),
    _run_as.scalar_subquery().label("run_as"),
    _settings.scalar_subquery().label("settings_id"),
    _calendars.scalar_subquery().label("calendars"),
)
named_target = targets.where(
    definitions.c.workspace_id == given("workspace", definitions.c.workspace_id),
    definitions.c.kind == given("kind", definitions.c.kind),
    definitions.c.name == given("name", definitions.c.name),
)
TARGET = Query(named_target)
TARGETS = Query(targets.where(definitions.c.id == any_of("ids", definitions.c.id)))


class NothingToRun(Exception):
    """There is no such workflow, script, version or draft."""


async def find_target(
    db: Db,
    workspace: int,
    name: str,
    kind: str = "Workflow",
    *,
    draft: bool = False,
    by: Query = TARGET,
) -> Row:
    """`by` may add columns to `named_target`."""
    target = await by.first(db, workspace=workspace, kind=kind, name=name)
    what = f'{kind.lower()} "{name}"'
    if not target or not (target["version_id"] or target["draft_id"]):
        raise NothingToRun(f"there is no {what}")
    if not draft and not target["version_id"]:
        raise NothingToRun(f"{what} is only a draft: submit it, or run the draft")
    return target


def calendar_ids(target: Row) -> dict[str, int]:
    ids: dict[str, int] = json.loads(target["calendars"] or "{}")
    return ids


async def timetables_of(db: Db, cache: VersionCache, target: Row) -> dict[str, Timetable]:
    """By the name of each schedule."""
    workflow = await cache.typed(db, Workflow, target["version_id"])
    settings = await cache.settings(db, target["settings_id"])
    calendars = await cache.calendars(db, calendar_ids(target))
    return timetables(workflow, settings, calendars)
