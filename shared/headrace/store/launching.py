"""Creates runs: pins what a run will use, checks its input and records it, once for each cause."""

import base64
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

import orjson
from pydantic import TypeAdapter
from sqlalchemy import and_, func, select
from sqlalchemy.dialects.postgresql import insert
from uuid_utils.compat import uuid7

from headrace.definitions.jobs.job import ScriptedJob
from headrace.definitions.script import Script
from headrace.definitions.workflow import Workflow
from headrace.runs.plan import Pinned, Pins, Plan
from headrace.store.catalog import Versions, script_ids
from headrace.store.database import WORK
from headrace.store.query import Db, Query, Row, given
from headrace.store.tables import among, definitions, runs, versions
from headrace.store.vault import Vault
from headrace.templates.pinning import check_input, shown_params
from headrace.templates.scope import Given, Layers, Scope

INPUT = TypeAdapter(dict[str, Given])

_settings = definitions.alias("settings")
TARGET = Query(
    select(
        definitions.c.id,
        definitions.c.version_id,
        definitions.c.draft_id,
        versions.c.number,
        _settings.c.version_id.label("settings_id"),
    )
    .outerjoin(versions, versions.c.id == definitions.c.version_id)
    .outerjoin(
        _settings,
        and_(
            _settings.c.workspace_id == definitions.c.workspace_id,
            among(_settings.c.kind, "Workspace"),
        ),
    )
    .where(
        definitions.c.workspace_id == given("workspace", definitions.c.workspace_id),
        definitions.c.kind == given("kind", definitions.c.kind),
        definitions.c.name == given("name", definitions.c.name),
    )
)
_SET_LATER = {"state", "reason", "revision", "created_at", "started_at", "ended_at"}
CREATE = Query(
    insert(runs)
    .values({each: given(each.name, each) for each in runs.c if each.name not in _SET_LATER})
    .on_conflict_do_nothing()
    .returning(runs, func.pg_notify(WORK, ""))
)
BY_CAUSE = Query(
    select(runs).where(
        runs.c.definition_id == given("definition", runs.c.definition_id),
        runs.c.cause_key == given("key", runs.c.cause_key),
    )
)


class NothingToRun(Exception):
    """There is no such workflow, script, version or draft."""


class BadInput(Exception):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("; ".join(problems))
        self.problems = problems


@dataclass(frozen=True, kw_only=True)
class Launch:
    workspace: int
    name: str
    cause: str
    by: str
    kind: str = "Workflow"
    id: UUID = field(default_factory=uuid7)
    input: dict[str, Given] = field(default_factory=dict)
    plan_time: datetime | None = None
    """Without a zone, it is in the workflow's."""
    draft: bool = False
    only: list[str] | None = None
    connection: str | None = None
    key: str | None = None
    """A second launch with this key gets the first one's run."""
    request_digest: str | None = None
    parent_run: UUID | None = None
    parent_attempt: int | None = None
    depth: int = 0


class Launcher:
    def __init__(self, versions: Versions, vault: Vault) -> None:
        self._versions = versions
        self._vault = vault

    async def launch(self, db: Db, launch: Launch) -> Row:
        target = await find_target(db, launch)
        cause = {"definition": target["id"], "key": launch.key}
        # Before the input is checked: the workflow may have changed since the first request.
        if launch.key and (earlier := await BY_CAUSE.first(db, **cause)):
            return earlier
        created = await CREATE.first(
            db,
            id=launch.id,
            workspace_id=launch.workspace,
            definition_id=target["id"],
            workflow=launch.name,
            cause=launch.cause,
            cause_key=launch.key,
            request_digest=launch.request_digest,
            parent_run_id=launch.parent_run,
            parent_attempt_id=launch.parent_attempt,
            depth=launch.depth,
            created_by=launch.by,
            **dict(await self.pin(db, launch, target)),
        )
        return created or await BY_CAUSE.one(db, **cause)

    async def pin(self, db: Db, launch: Launch, target: Row) -> Pinned:
        """Rendering is pure, so this fixes every parameter's value without storing a secret."""
        version_id = (launch.draft and target["draft_id"]) or target["version_id"]
        definition = await self._versions.get(db, version_id)
        assert isinstance(definition, Workflow | Script)
        scripts = await pin_scripts(db, launch, definition)
        if (
            launch.draft
            and not target["draft_id"]
            and scripts == await script_ids(db, launch.workspace, scripts)
        ):
            raise NothingToRun(f'neither "{launch.name}" nor a script that it uses has a draft')
        pins = Pins(
            workspace=target["settings_id"],
            scripts=scripts,
            only=launch.only,
            connection=launch.connection,
        ).model_dump_json(exclude_defaults=True)
        plan = await self._versions.plan(db, version_id, pins)
        given_ = with_masks(launch.input, plan)
        plan_time = plan.plan_time(launch.plan_time)
        scope = run_scope(
            plan, launch.workspace, target["id"], launch.id, plan_time, plan.layers(given_)
        )
        params, errors = shown_params(scope)
        if problems := check_choice(plan, launch) or check_input(scope.params) or errors:
            raise BadInput(problems)
        return Pinned(
            version_id=version_id,
            version=None if launch.draft else target["number"],
            pins=pins,
            input=seal_input(self._vault, launch.id, given_),
            params=orjson.dumps(params).decode(),
            plan_time=plan_time,
        )


async def find_target(db: Db, launch: Launch) -> Row:
    target = await TARGET.first(db, workspace=launch.workspace, kind=launch.kind, name=launch.name)
    what = f'{launch.kind.lower()} "{launch.name}"'
    if not target or not (target["version_id"] or target["draft_id"]):
        raise NothingToRun(f"there is no {what}")
    if not launch.draft and not target["version_id"]:
        raise NothingToRun(f"{what} is only a draft: submit it, or run the draft")
    return target


async def pin_scripts(db: Db, launch: Launch, definition: Workflow | Script) -> dict[str, int]:
    if isinstance(definition, Script):
        if definition.language == "sql" and not (launch.connection or definition.connection):
            raise BadInput(["a SQL script needs a `connection` to run alone"])
        return {}
    uses = sorted({job.use for job in definition.jobs if isinstance(job, ScriptedJob) and job.use})
    found = await script_ids(db, launch.workspace, uses, drafts=launch.draft)
    if missing := [f'there is no script "{use}"' for use in uses if use not in found]:
        raise BadInput(missing)
    return found


def check_choice(plan: Plan, launch: Launch) -> list[str]:
    return [f'there is no job "{name}"' for name in launch.only or () if name not in plan.jobs]


def with_masks(values: dict[str, Given], plan: Plan) -> dict[str, Given]:
    return {
        name: value.model_copy(update={"masked": True}) if name in plan.masked_params else value
        for name, value in values.items()
    }


def run_scope(
    plan: Plan,
    workspace: int,
    definition: int,
    run: UUID | None,
    plan_time: datetime,
    params: Layers,
) -> Scope:
    return Scope(
        workspace_id=str(workspace),
        workflow=plan.workflow.name,
        workflow_id=str(definition),
        run_id=run and str(run),
        plan_time=plan_time,
        timezone=plan.timezone,
        variable_format=plan.workspace.variable_format,
        params=params,
    )


def seal_input(vault: Vault, run: UUID, values: dict[str, Given]) -> str:
    def sealed(value: Given) -> Given:
        data = vault.seal(value.text.encode(), "input", run)
        return value.model_copy(update={"text": base64.b64encode(data).decode()})

    stored = {name: sealed(value) if value.masked else value for name, value in values.items()}
    return INPUT.dump_json(stored, exclude_defaults=True).decode()


def open_input(vault: Vault, run: UUID, stored: str) -> dict[str, Given]:
    values = INPUT.validate_json(stored)
    for value in values.values():
        if value.masked:
            value.text = vault.open(base64.b64decode(value.text), "input", run).decode()
    return values
