"""Stops and starts many workflows."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Text, func, select

from headrace.access.roles import Role
from headrace.store.db.query import Query, Row, given
from headrace.store.tables import among, definitions, runs, switches
from headrace_api.bulk.items import (
    MOST,
    REFUSALS,
    Chosen,
    Outcome,
    Outcomes,
    Previewed,
    Some,
    caller_for_one,
    refusal_reason,
    require_choice,
    require_within_limit,
)
from headrace_api.definition_store.continuous_runs import is_continuous, is_started
from headrace_api.definition_store.save_options import signature_of
from headrace_api.definition_store.store import stored
from headrace_api.definitions.versions import Signed
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import new_router
from headrace_api.http.text_search import has_words
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import conflict, not_found
from headrace_api.runs.filters import Word, has_tags
from headrace_api.workflows.start_stop import start, stop

Action = Literal["start", "stop"]

router = new_router("bulk")

_last_switch = select(func.max(switches.c.id)).where(switches.c.definition_id == definitions.c.id)
_last_input = (
    select(runs.c.input.cast(Text))
    .where(is_continuous, runs.c.definition_id == definitions.c.id, among(runs.c.cause, "start"))
    .order_by(runs.c.id.desc())
    .limit(1)
    .correlate(definitions)
)
_workflows = stored.add_columns(
    is_started.label("started"),
    is_continuous.label("continuous"),
    func.coalesce(_last_switch.scalar_subquery(), 0).label("seen"),
    (_last_input.scalar_subquery() != "{}").label("had_input"),
).where(among(definitions.c.kind, "Workflow"))
ONE = Query(_workflows.where(definitions.c.name == given("name", definitions.c.name)))


class WorkflowChoice(BaseModel, extra="forbid", use_attribute_docstrings=True):
    """A workflow must match all that is given."""

    action: Action
    names: Some[Word] | None = None
    tag: list[Word] = Field(default=[], max_length=100)
    search: Word | None = None
    stopped_by: Word | None = None
    """Part of the name of who stopped it, or of their note."""


class PreviewedWorkflow(Previewed):
    id: str
    """Its name."""
    started: bool
    stopped_by: str | None


class WorkflowsPreview(BaseModel):
    items: list[PreviewedWorkflow]


class SwitchMany(Signed):
    items: Some[Chosen[Word]]


@router.post("/preview/workflows")
@needs(Role.OPERATOR)
async def preview_workflows(caller: TheCaller, choice: WorkflowChoice) -> WorkflowsPreview:
    """What `/bulk/start` or `/bulk/stop` would do to those that match. It changes nothing."""
    require_choice(choice)
    found = _workflows.order_by(definitions.c.name).limit(MOST + 1)
    if choice.names:
        found = found.where(definitions.c.name == func.any(choice.names))
    if choice.tag:
        found = found.where(has_tags(choice.tag))
    if choice.search:
        found = found.where(has_words(choice.search))
    if choice.stopped_by:
        found = found.where(definitions.c.stopped_by.icontains(choice.stopped_by, autoescape=True))
    async with caller.definition_store() as store:
        known = await store.rows(("Workflow", name) for name in choice.names or ())
        if unknown := [name for name in choice.names or () if ("Workflow", name) not in known]:
            raise not_found(f'workflow "{unknown[0]}"')
        rows = await Query(found).all(store.db, workspace=caller.workspace)
    require_within_limit(rows, "workflows")
    items = [previewed(row, choice.action) for row in rows]
    return WorkflowsPreview(items=unusual_stops_first(items))


@router.post("/bulk/start")
@needs(Role.OPERATOR, "workflow.start")
async def start_workflows(caller: TheCaller, body: SwitchMany) -> Outcomes:
    """Takes the `id` and `seen` of each, from the preview."""
    return await switch_all(caller, "start", body)


@router.post("/bulk/stop")
@needs(Role.OPERATOR, "workflow.stop")
async def stop_workflows(caller: TheCaller, body: SwitchMany) -> Outcomes:
    """Takes the `id` and `seen` of each, from the preview."""
    return await switch_all(caller, "stop", body)


def previewed(row: Row, action: Action) -> PreviewedWorkflow:
    needless = None if row["version_id"] else "it is only a draft"
    if already_in_state(row, action):
        needless = f"it is {'started' if row['started'] else 'stopped'} already"
    left_out = needless or obstacle(row, action)
    effect = "its run begins" if action == "start" else "its run is cancelled"
    return PreviewedWorkflow(
        id=row["name"],
        seen=row["seen"],
        started=row["started"],
        stopped_by=row["stopped_by"],
        left_out=left_out,
        refused=left_out != needless,
        note=f"it is continuous, so {effect}" if row["continuous"] and not left_out else None,
    )


def unusual_stops_first(items: list[PreviewedWorkflow]) -> list[PreviewedWorkflow]:
    """One that was stopped for a reason of its own must not hide among a hundred others."""
    stopped = [each for each in items if each.stopped_by and not each.left_out]
    alike = Counter(each.stopped_by for each in stopped)
    most = max(alike.values(), default=0)
    for each in stopped:
        if alike[each.stopped_by] < most:
            notes = ("it was stopped for another reason than most of these", each.note)
            each.note = "; ".join(filter(None, notes))
    return sorted(items, key=lambda each: alike[each.stopped_by])


def already_in_state(row: Row, action: Action) -> bool:
    return bool(row["version_id"]) and row["started"] == (action == "start")


def obstacle(row: Row, action: Action) -> str | None:
    if action == "start" and row["had_input"]:
        return "it was last started with parameters; start it alone, and give them"
    return None


async def switch_all(caller: Caller, action: Action, body: SwitchMany) -> Outcomes:
    """A transaction for each, since one for all would lock them in no fixed order."""
    outcomes = []
    for chosen in {each.id: each for each in body.items}.values():
        try:
            changed = await switch_one(caller, action, chosen, body)
            outcomes.append(Outcome(id=chosen.id, outcome="done" if changed else "unchanged"))
        except REFUSALS as error:
            outcomes.append(Outcome(id=chosen.id, outcome="refused", reason=refusal_reason(error)))
    caller.entry.action = None  # each has its own
    return Outcomes(items=outcomes)


async def switch_one(caller: Caller, action: Action, chosen: Chosen[str], body: Signed) -> bool:
    name, by = chosen.id, signature_of(caller.who, body.author)
    caller = caller_for_one(caller, f"workflows/{name}/{action}")
    async with caller.definition_store(changing=True) as store:
        if not (row := await ONE.first(store.db, workspace=caller.workspace, name=name)):
            raise not_found(f'workflow "{name}"')
        if already_in_state(row, action):
            caller.entry.action = None
            return False
        if row["seen"] != chosen.seen:
            since = f"stopped by {row['stopped_by']}" if row["stopped_by"] else "started"
            raise conflict(f"it has been {since} since the preview")
        if reason := obstacle(row, action):
            raise conflict(reason)
        if action == "start":
            await start(store, caller.services.launcher, name, by)
        else:
            await stop(store, name, by, body.note)
    return True
