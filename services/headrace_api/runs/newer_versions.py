"""Lists the newer versions that a rerun on the latest would use in place of the pinned ones."""

from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select

from headrace.access.roles import Role
from headrace.definitions.template_fields import templates_of
from headrace.runs.plan import Pins
from headrace.store.crypto.run_input import open_input
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.files import in_workspace, is_present
from headrace.store.launch.targets import NothingToRun, calendar_ids, find_target
from headrace.store.tables import file_pins, file_versions, files, versions
from headrace.store.version_cache import script_ids
from headrace.templates.analysis.scope_needs import needs as needs_of
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.runs.views import find_run, run_id_of

router = new_router("runs")

NUMBERS = Query(
    select(versions.c.id, versions.c.number).where(versions.c.id == any_of("ids", versions.c.id))
)
_of_run = file_pins.c.run_id == given("run", file_pins.c.run_id)
_numbered = select(files.c.name, file_versions.c.number).distinct()
PINNED_FILES = Query(
    _numbered.join_from(file_pins, file_versions)
    .join(files, files.c.id == file_versions.c.file_id)
    .where(_of_run)
)
_asked = select(file_pins.c.asked).distinct().where(_of_run).subquery()
_in_group = (files.c.name > _asked.c.asked + "/") & (files.c.name < _asked.c.asked + "0")
NEWEST_FILES = Query(
    _numbered.join_from(_asked, files, (files.c.name == _asked.c.asked) | _in_group)
    .join(file_versions, file_versions.c.id == files.c.version_id)
    .where(in_workspace, is_present)
)


class NewerVersion(BaseModel):
    kind: Literal["Workflow", "Script", "Container", "Workspace", "Calendar", "File"]
    name: str
    """Empty for the workspace's settings."""
    pinned: int | None
    """Null for a draft, for settings that were the defaults, and for a file new to its group."""
    latest: int | None
    """Null for a file that has been deleted."""


class NewerVersions(BaseModel):
    changes: list[NewerVersion]


@router.get("/runs/{run}/newer-versions")
@needs(Role.VIEWER)
async def read_newer_versions(caller: TheCaller, run: str) -> NewerVersions:
    """Connections, secrets, functions and the like are not pinned: each attempt gets the latest."""
    async with caller.database.transaction(snapshot=True) as db:
        row = await find_run(db, caller.workspace, run_id_of(run))
        return NewerVersions(changes=await newer_versions(db, caller, row))


async def newer_versions(db: Db, caller: Caller, run: Row) -> list[NewerVersion]:
    kind = (await caller.services.versions.get(db, run["version_id"])).kind
    try:
        target = await find_target(db, caller.workspace, run["workflow"], kind)
    except NothingToRun:  # it has been deleted, or is only a draft
        return []
    changes = await newer_definitions(db, run, kind, target)
    if any(each.kind == "Calendar" for each in changes):
        read = await calendars_read(db, caller, run)
        changes = [each for each in changes if each.kind != "Calendar" or each.name in read]
    return changes + await newer_files(db, run)


async def calendars_read(db: Db, caller: Caller, run: Row) -> set[str | None]:
    """A run pins all of its workspace's calendars, but few matter to it."""
    plan = await caller.services.versions.plan(db, run["version_id"], run["pins"])
    values = open_input(caller.services.vault, run["id"], run["input"])
    read: set[str | None] = set()
    for name, job in plan.jobs.items():
        templates = {each[1:] for part in (job, plan.runnable(name)) for each in templates_of(part)}
        wanted = needs_of(templates, plan.layers(values, name), plan.workspace.variable_format)
        if None in wanted.named_calendars:
            return set(plan.calendars)
        if wanted.calendars:
            read |= {plan.calendar, *wanted.named_calendars}
    return read


async def newer_definitions(db: Db, run: Row, kind: str, target: Row) -> list[NewerVersion]:
    pins, calendars = Pins.model_validate_json(run["pins"]), calendar_ids(target)
    scripts = await script_ids(db, run["workspace_id"], pins.scripts)
    pairs = [
        (kind, run["workflow"], run["version_id"], target["version_id"]),
        *(("Script", use, id_, scripts.get(use)) for use, id_ in pins.scripts.items()),
        ("Workspace", "", pins.workspace, target["settings_id"]),
        *(("Calendar", name, id_, calendars.get(name)) for name, id_ in pins.calendars.items()),
    ]
    changed = [(*named, old, new) for *named, old, new in pairs if new and new != old]
    ids = [id_ for pair in changed for id_ in pair[2:] if id_]
    numbers = {row["id"]: row["number"] for row in await NUMBERS.all(db, ids=ids)}
    return [
        NewerVersion(kind=kind, name=name, pinned=numbers.get(old), latest=numbers[new])
        for kind, name, old, new in changed
    ]


async def newer_files(db: Db, run: Row) -> list[NewerVersion]:
    pinned = {row["name"]: row["number"] for row in await PINNED_FILES.all(db, run=run["id"])}
    rows = await NEWEST_FILES.all(db, run=run["id"], workspace=run["workspace_id"])
    latest = {row["name"]: row["number"] for row in rows}
    return [
        NewerVersion(kind="File", name=name, pinned=pinned.get(name), latest=latest.get(name))
        for name in sorted(pinned | latest)
        if pinned.get(name) != latest.get(name)
    ]
