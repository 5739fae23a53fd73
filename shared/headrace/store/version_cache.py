"""Finds definitions and builds runs' plans. Versions never change, so both are cached."""

import json
import math
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import TypeVar

from cachetools import LRUCache
from sqlalchemy import func, select

from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.kinds.container import Container
from headrace.definitions.kinds.registry import Definition, from_body
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import Workspace
from headrace.runs.plan import Pins, Plan, workflow_for, workflow_for_container
from headrace.service.long_work import without_stalling
from headrace.store.db.query import Db, Query, any_of, given
from headrace.store.tables import definitions, versions
from headrace.templates.limits import BRIEF_WORK

CACHED_BYTES = 32 * 1024 * 1024  # of stored text
CACHED_JOBS = 100_000
CHARACTER_COST = 15
DEFAULT_SETTINGS = Workspace(kind="Workspace")

D = TypeVar("D", bound=Definition)

is_defined = func.coalesce(definitions.c.version_id, definitions.c.draft_id).is_not(None)
_named = (
    definitions.c.workspace_id == given("workspace", definitions.c.workspace_id),
    definitions.c.kind == given("kind", definitions.c.kind),
    definitions.c.name == any_of("names", definitions.c.name),
)
NEWEST = Query(
    select(definitions.c.name, definitions.c.version_id, definitions.c.draft_id).where(*_named)
)
NUMBERED = Query(
    select(versions.c.id)
    .join_from(definitions, versions)
    .where(*_named, versions.c.number == given("number", versions.c.number))
)
BODIES = Query(
    select(versions.c.id, versions.c.body).where(versions.c.id == any_of("ids", versions.c.id))
)


class VersionCache:
    def __init__(self) -> None:
        self._parsed: LRUCache[int, tuple[Definition, int]] = LRUCache(
            CACHED_BYTES, lambda entry: min(entry[1], CACHED_BYTES)
        )
        self._plans: LRUCache[tuple[int, str], Plan] = LRUCache(
            CACHED_JOBS, lambda plan: len(plan.workflow.jobs) + 10
        )

    async def get(self, db: Db, version_id: int) -> Definition:
        if version_id not in self._parsed:
            await self._keep(*await BODIES.one(db, ids=[version_id]))
        return self._parsed[version_id][0]

    async def load(self, db: Db, version_ids: Iterable[int], longest: float = math.inf) -> None:
        """Fetch in one statement what is about to be asked for. What is unreadable fails then."""
        missing = [id_ for id_ in set(version_ids) if id_ not in self._parsed]
        for row in await BODIES.all(db, ids=missing) if missing else ():
            with suppress(ValueError, KeyError):
                if len(row["body"]) <= longest:
                    await self._keep(*row)

    async def load_short(self, db: Db, version_ids: Iterable[int]) -> dict[int, Definition]:
        """Like `load`, but it leaves those that take long to read. Returns those now at hand."""
        ids = set(version_ids)
        await self.load(db, ids, longest=BRIEF_WORK // CHARACTER_COST)
        return {id_: self._parsed[id_][0] for id_ in ids if id_ in self._parsed}

    async def _keep(self, version_id: int, body: str) -> None:
        weight = len(body) * CHARACTER_COST
        definition = await without_stalling(lambda: from_body(json.loads(body)), weight)
        self._parsed[version_id] = (definition, len(body))

    async def typed(self, db: Db, kind: type[D], version_id: int) -> D:
        definition = await self.get(db, version_id)
        assert isinstance(definition, kind)
        return definition

    async def newest(
        self, db: Db, workspace: int, kind: type[D], names: Collection[str]
    ) -> dict[str, D]:
        ids = await newest_ids(db, workspace, kind.__name__, names)
        return {name: await self.typed(db, kind, id_) for name, id_ in ids.items()}

    async def settings(self, db: Db, version_id: int | None) -> Workspace:
        return await self.typed(db, Workspace, version_id) if version_id else DEFAULT_SETTINGS

    async def calendars(self, db: Db, ids: Mapping[str, int]) -> dict[str, Calendar]:
        return {name: await self.typed(db, Calendar, id_) for name, id_ in ids.items()}

    async def plan(self, db: Db, version_id: int, pins_json: str) -> Plan:
        if plan := self._plans.get((version_id, pins_json)):
            return plan
        pins = Pins.model_validate_json(pins_json)
        scripts = {use: await self.typed(db, Script, id_) for use, id_ in pins.scripts.items()}
        workflow = await self.get(db, version_id)
        kind = workflow.kind
        if isinstance(workflow, Script):
            scripts = {workflow.name: workflow}
            workflow = workflow_for(workflow, pins.connection)
        if isinstance(workflow, Container):
            workflow = workflow_for_container(workflow)
        assert isinstance(workflow, Workflow)
        settings, calendars = (
            await self.settings(db, pins.workspace),
            await self.calendars(db, pins.calendars),
        )
        plan = Plan(
            workflow,
            settings,
            scripts,
            pins.only,
            calendars,
            pins.calendar,
            timezone=pins.timezone,
            kind=kind,
        )
        self._plans[version_id, pins_json] = plan
        return plan


async def newest_ids(
    db: Db, workspace: int, kind: str, names: Collection[str], *, drafts: bool = False
) -> dict[str, int]:
    rows = await NEWEST.all(db, workspace=workspace, kind=kind, names=list(names)) if names else []
    ids = {name: (drafts and draft_id) or version_id for name, version_id, draft_id in rows}
    return {name: id_ for name, id_ in ids.items() if id_}


async def script_ids(
    db: Db, workspace: int, uses: Collection[str], *, drafts: bool = False
) -> dict[str, int]:
    """The version that each `use` means now. One that names nothing is left out."""
    found = await newest_ids(db, workspace, "Script", uses, drafts=drafts)
    for use in uses:
        name, _, number = use.partition("@")
        if number.isdecimal() and len(number) < 10:
            values = {"kind": "Script", "names": [name], "number": int(number)}
            if version_id := await NUMBERED.value(db, workspace=workspace, **values):
                found[use] = version_id
    return found
