"""What will a workflow's parameters be? Nothing is saved or run."""

import asyncio
import json
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from headrace.definitions.catalog import Catalog, mentions
from headrace.definitions.checking import check
from headrace.definitions.documents import Document
from headrace.definitions.fields import Model, Name
from headrace.definitions.loading import load_one
from headrace.definitions.workflow import Workflow
from headrace.runs.plan import Plan
from headrace.store.catalog import DEFAULT_SETTINGS
from headrace.store.launching import run_scope, with_masks
from headrace.templates.pinning import check_input, shown_params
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


class Coming(BaseModel):
    plan_time: datetime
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
    plan = Plan(workflow, catalog.workspace or DEFAULT_SETTINGS, catalog.scripts)
    layers = plan.layers(with_masks(as_input(body.params), plan))
    plan_time = plan.plan_time(body.from_)
    params, errors = shown_params(
        run_scope(plan, workspace, definition_id, None, plan_time, layers)
    )
    errors = [problem.message for problem in problems] or check_input(layers) or errors
    local = plan_time.astimezone(ZoneInfo(plan.timezone))
    return [Coming(plan_time=local, params=params, errors=errors)]
