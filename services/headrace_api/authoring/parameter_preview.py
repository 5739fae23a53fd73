"""Previews the parameters of a workflow's coming runs. Nothing is saved or run."""

import asyncio
import heapq
import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice, repeat
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Base64Bytes, BaseModel, Field, JsonValue

from headrace.access.roles import Role
from headrace.checks.validation import check
from headrace.definitions.catalog import Catalog, mentions
from headrace.definitions.fields import Model, Name
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.parsing.loader import load_one
from headrace.definitions.problems import Problem, first_problems
from headrace.events.parser import Unreadable, structured
from headrace.events.triggers import NoMatch, input_for
from headrace.runs.plan import Plan
from headrace.schedules.due_fires import timetables
from headrace.schedules.errors import ScheduleError
from headrace.schedules.timetable import Fire, Timetable
from headrace.store.launch.launcher import run_scope, with_masks
from headrace.store.version_cache import DEFAULT_SETTINGS
from headrace.templates.render.run_input import check_input, shown_params
from headrace.templates.scope import Given, Layers, Scope
from headrace_api.apply.routes import load_all
from headrace_api.definition_store.store import DefinitionStore, key_of
from headrace_api.definition_store.validation import refusal
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid
from headrace_api.runs.start import Input, PlanTime, as_input

MOST_WORKFLOWS = 200

router = new_router("definitions")


class File(Model):
    name: str = Field(max_length=4096)
    data: Base64Bytes


class PreviewRequest(Model):
    workflow: dict[str, Any] | Name | None = None
    """A definition, or the name of a stored workflow. Unless given: each one in `files`."""
    files: list[File] = []
    """Definitions of any kind, as if they had been applied."""
    draft: bool = False
    from_: PlanTime | None = Field(default=None, alias="from")
    """Unless given: now. Without an offset, it is in the workflow's time zone."""
    count: int = Field(default=10, ge=1, le=100)
    params: Input = {}
    event: JsonValue = None
    """A sample: a CloudEvent, or only the data of one that the workflow's first trigger takes."""


class Coming(BaseModel):
    workflow: str
    plan_time: datetime
    timezone: str
    """That of the run's dates."""
    schedule: str | None = None
    fires_at: datetime | None = None
    """It differs from the plan time where a holiday moves it."""
    params: dict[str, str]
    errors: list[str]


class Preview(BaseModel):
    items: list[Coming]


@router.post("/preview")
@needs(Role.VIEWER)
async def preview(caller: TheCaller, body: PreviewRequest) -> Preview:
    loaded = await asyncio.to_thread(load_all, [(file.data, file.name) for file in body.files], [])
    if loaded.problems:
        raise refusal(first_problems(loaded.problems))
    async with caller.definition_store() as store:
        previewed = await workflows_to_preview(store, body, loaded.documents)
        keys = {key_of(each.definition) for each in previewed}
        others = [each for each in loaded.documents if key_of(each.definition) not in keys]
        documents = [*previewed, *others]
        before = await store.catalog([each.definition for each in documents], drafts=body.draft)
        ids = {row["name"]: row["id"] for row in (await store.rows(keys)).values()}

    def items() -> Iterator[Coming]:
        catalog, problems = before.after(documents), by_workflow(documents, before)
        for each in previewed:
            workflow = each.definition
            assert isinstance(workflow, Workflow)
            faults = problems[workflow.name] + problems[None]
            yield from preview_runs_of(
                workflow, faults, catalog, body, caller.workspace, ids.get(workflow.name, 0)
            )

    return Preview(items=await asyncio.to_thread(lambda: list(items())))


async def workflows_to_preview(
    store: DefinitionStore, body: PreviewRequest, in_files: list[Document]
) -> list[Document]:
    if isinstance(body.workflow, dict):
        return [await asyncio.to_thread(read_workflow, body.workflow)]
    found = [
        each
        for each in in_files
        if isinstance(each.definition, Workflow)
        and body.workflow in (None, each.definition.name)
        and (body.workflow or body.event is None or each.definition.events)
    ]
    if body.workflow and not found:
        row = await store.row(("Workflow", body.workflow))
        return [Document(await store.definition(row, draft=body.draft), row["name"])]
    if not found:
        which = "workflow" if body.event is None else "workflow that takes events"
        raise invalid([f"there is no {which} in the files" if body.files else "give a `workflow`"])
    if len(found) > MOST_WORKFLOWS:
        raise invalid([f"a preview takes at most {MOST_WORKFLOWS} workflows; give fewer files"])
    return found


def by_workflow(documents: list[Document], catalog: Catalog) -> dict[str | None, list[Problem]]:
    """The problems of each workflow, and under None those of all the other kinds."""
    found = defaultdict(list)
    ordered = sorted(documents, key=place_of)
    for problem in check(documents, catalog):
        owner = ordered[max(bisect_right(ordered, place_of(problem), key=place_of) - 1, 0)]
        found[owner.definition.name if owner.definition.kind == "Workflow" else None].append(
            problem
        )
    return found


def place_of(each: Document | Problem) -> tuple[str, int]:
    return each.file, each.line


def read_workflow(body: dict[str, Any]) -> Document:
    loaded = load_one(json.dumps(body, indent=1), "workflow", "Workflow", "preview", rename=False)
    if loaded.problems:
        raise refusal(loaded.problems)
    return loaded.documents[0]


def preview_runs_of(
    workflow: Workflow,
    problems: list[Problem],
    catalog: Catalog,
    body: PreviewRequest,
    workspace: int,
    definition_id: int,
) -> list[Coming]:
    if mentions(workflow).scripts - catalog.scripts.keys():
        raise refusal(problems)
    settings = catalog.workspace or DEFAULT_SETTINGS
    usual = workflow.run_zone(settings)
    plan = Plan(workflow, settings, catalog.scripts, calendars=catalog.calendars, timezone=usual)
    first = plan.plan_time(body.from_)
    faults = [str(problem) if body.files else problem.message for problem in problems]

    def item(plan_time: datetime, name: str | None = None, at: datetime | None = None) -> Coming:
        scope = run_scope(
            plan, workspace, definition_id, None, plan_time, Layers(workspace=settings.params)
        )
        if name:
            scope.timezone = workflow.run_zone(settings, workflow.schedule_zone(settings, name))
        zone = ZoneInfo(scope.timezone)
        scope.calendar = workflow.named_schedules[name].calendar if name else None
        values, refusals = with_event(workflow, scope, body.event)
        scope.params = plan.layers(with_masks(values | as_input(body.params), plan))
        params, errors = shown_params(scope)
        return Coming(
            workflow=workflow.name,
            plan_time=plan_time.astimezone(zone),
            timezone=zone.key,
            schedule=name,
            fires_at=at and at.astimezone(zone),
            params=params,
            errors=faults or refusals or check_input(scope.params) or errors,
        )

    if body.event is not None or not workflow.schedules:
        return [item(first)]
    try:
        fires = list(
            islice(
                coming_fires(timetables(workflow, settings, catalog.calendars), first), body.count
            )
        )
    except ScheduleError:
        if problems:
            raise refusal(problems) from None
        raise
    if problems and not fires:
        raise refusal(problems)
    return [item(fire.plan_time, name, fire.at) for fire, name in fires]


def coming_fires(found: Mapping[str, Timetable], first: datetime) -> Iterator[tuple[Fire, str]]:
    """Those at or after a time that make runs, in order, each with its schedule's name."""
    after = first.astimezone(UTC) - timedelta.resolution
    named = (zip(each.fires(after, skipped=False), repeat(name)) for name, each in found.items())
    return heapq.merge(*named, key=lambda each: (each[0].at, each[0].plan_time))


def with_event(
    workflow: Workflow, scope: Scope, sample: JsonValue
) -> tuple[dict[str, Given], list[str]]:
    """Puts the sample in the scope, and returns the input that it gives or why it starts no run."""
    if sample is None:
        return {}, []
    first = workflow.events[0] if workflow.events else None
    implied = {
        "id": "sample",
        "source": (first and first.source) or "sample",
        "type": first.type if first else "sample",
    }
    is_whole = isinstance(sample, dict) and ("specversion" in sample or "data" in sample)
    try:
        scope.event = structured(
            {**implied, **(sample if is_whole and isinstance(sample, dict) else {"data": sample})}
        )
        return input_for(workflow, scope), []
    except (Unreadable, NoMatch) as error:
        return {}, [f"the event starts no run: {error}"]
