"""What will a workflow's parameters be? Nothing is saved or run."""

import asyncio
import json
from datetime import datetime
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, JsonValue

from headrace.definitions.catalog import Catalog, mentions
from headrace.definitions.checking import check
from headrace.definitions.documents import Document
from headrace.definitions.fields import Model, Name
from headrace.definitions.loading import load_one
from headrace.definitions.workflow import Workflow
from headrace.events.matching import NoMatch, input_for
from headrace.events.reading import Unreadable, structured
from headrace.runs.firing import coming_fires, timetables
from headrace.runs.plan import Plan
from headrace.schedules.timetable import ScheduleError
from headrace.store.catalog import DEFAULT_SETTINGS
from headrace.store.launching import run_scope, with_masks
from headrace.templates.pinning import check_input, shown_params
from headrace.templates.scope import Given, Layers, Scope
from headrace_api.context import TheCaller
from headrace_api.routing import new_router
from headrace_api.runs import Input, PlanTime, as_input
from headrace_api.vetting import refusal

router = new_router("definitions")


class PreviewRequest(Model):
    workflow: dict[str, Any] | Name
    """A definition, or the name of a stored workflow."""
    draft: bool = False
    from_: PlanTime | None = Field(default=None, alias="from")
    """Unless given: now. Without an offset, it is in the workflow's time zone."""
    count: int = Field(default=10, ge=1, le=100)
    params: Input = {}
    event: JsonValue = None
    """A sample: a CloudEvent, or only the data of one that the workflow's first trigger takes."""


class Coming(BaseModel):
    plan_time: datetime
    schedule: str | None = None
    fires_at: datetime | None = None
    """It differs from the plan time where a holiday moves it."""
    params: dict[str, str]
    errors: list[str]


class Preview(BaseModel):
    items: list[Coming]


@router.post("/preview")
async def preview(caller: TheCaller, body: PreviewRequest) -> Preview:
    async with caller.shelf() as shelf:
        if isinstance(body.workflow, str):
            row = await shelf.row(("Workflow", body.workflow))
            document = Document(await shelf.definition(row, draft=body.draft), row["name"])
        else:
            document = await asyncio.to_thread(read_workflow, body.workflow)
        catalog = await shelf.catalog([document.definition], drafts=body.draft)
        known = (await shelf.rows([("Workflow", document.definition.name)])).values()
    definition_id = next((row["id"] for row in known), 0)
    items = await asyncio.to_thread(
        coming, document, catalog, body, caller.workspace, definition_id
    )
    return Preview(items=items)


def read_workflow(body: dict[str, Any]) -> Document:
    loaded = load_one(json.dumps(body, indent=1), "workflow", "Workflow", "preview", rename=False)
    if loaded.problems:
        raise refusal(loaded.problems)
    return loaded.documents[0]


def coming(
    document: Document, catalog: Catalog, body: PreviewRequest, workspace: int, definition_id: int
) -> list[Coming]:
    workflow = document.definition
    assert isinstance(workflow, Workflow)
    problems = check([document], catalog)
    if mentions(workflow).scripts - catalog.scripts.keys():
        raise refusal(problems)
    settings = catalog.workspace or DEFAULT_SETTINGS
    plan = Plan(workflow, settings, catalog.scripts, calendars=catalog.calendars)
    zone, first = ZoneInfo(plan.timezone), plan.plan_time(body.from_)
    faults = [problem.message for problem in problems]

    def item(plan_time: datetime, name: str | None = None, at: datetime | None = None) -> Coming:
        scope = run_scope(
            plan, workspace, definition_id, None, plan_time, Layers(workspace=settings.params)
        )
        scope.calendar = workflow.named_schedules[name].calendar if name else None
        values, refusals = with_event(workflow, scope, body.event)
        scope.params = plan.layers(with_masks(values | as_input(body.params), plan))
        params, errors = shown_params(scope)
        return Coming(
            plan_time=plan_time.astimezone(zone),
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
