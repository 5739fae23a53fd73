"""Works out a workflow's coming runs and their parameters. Nothing is saved or run."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, repeat
from zoneinfo import ZoneInfo

from pydantic import BaseModel, JsonValue

from headrace.checks.validation import check, errors_by_document
from headrace.definitions.catalog import Catalog, mentions
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import Workspace
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Problem, first_problems
from headrace.events.parser import Unreadable, structured
from headrace.events.triggers import NoMatch, input_for
from headrace.runs.plan import Plan, run_scope, with_masks
from headrace.schedules.due_fires import timetables
from headrace.schedules.errors import ScheduleError
from headrace.schedules.timetable import Fire, Timetable
from headrace.templates.render.run_input import check_input, shown_params
from headrace.templates.scope import Given, Layers, Scope


@dataclass(frozen=True, slots=True)
class Question:
    start: datetime | None
    count: int
    params: dict[str, Given]
    event: JsonValue
    names_files: bool
    """Whether an error starts with its file and line."""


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


class NoPreview(Exception):
    """A workflow's problems leave nothing to show."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def workflows_among(
    documents: list[Document], name: str | None, event: JsonValue
) -> list[Document]:
    """The one of that name. Else all of them or, with an event, those that take events."""
    return [
        each
        for each in documents
        if isinstance(each.definition, Workflow)
        and name in (None, each.definition.name)
        and (name or event is None or each.definition.events)
    ]


def coming_runs(
    previewed: list[Document],
    others: list[Document],
    before: Catalog | None,
    question: Question,
    workspace: int = 0,
    ids: Mapping[str, int] | None = None,
) -> list[Coming]:
    """`before` is the workspace, if there is one, and `ids` has its workflows' ids by name."""
    documents, found = [*previewed, *others], []
    catalog, errors = (before or Catalog()).after(documents), errors_by_document(documents, before)
    for each in previewed:
        workflow = each.definition
        assert isinstance(workflow, Workflow)
        problems = first_problems(
            error for owner, error in errors if owner is each or owner.definition.kind != "Workflow"
        )
        if mentions(workflow).scripts - catalog.scripts.keys():
            raise NoPreview(problems or check(documents, before))
        own_id = (ids or {}).get(workflow.name, 0)
        found += runs_of(workflow, problems, catalog, question, workspace, own_id)
    return found


def runs_of(
    workflow: Workflow,
    problems: list[Problem],
    catalog: Catalog,
    question: Question,
    workspace: int,
    definition_id: int,
) -> list[Coming]:
    settings = catalog.workspace or Workspace(kind="Workspace")
    usual = workflow.run_zone(settings)
    plan = Plan(workflow, settings, catalog.scripts, calendars=catalog.calendars, timezone=usual)
    first = plan.plan_time(question.start)
    faults = [str(problem) if question.names_files else problem.message for problem in problems]

    def item(plan_time: datetime, name: str | None = None, at: datetime | None = None) -> Coming:
        scope = run_scope(
            plan, workspace, definition_id, None, plan_time, Layers(workspace=settings.params)
        )
        if name:
            scope.timezone = workflow.run_zone(settings, workflow.schedule_zone(settings, name))
        zone = ZoneInfo(scope.timezone)
        scope.calendar = workflow.named_schedules[name].calendar if name else None
        values, refusals = with_event(workflow, scope, question.event)
        scope.params = plan.layers(with_masks(values | question.params, plan))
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

    if question.event is not None or not workflow.schedules:
        return [item(first)]
    try:
        fires = list(
            islice(
                coming_fires(timetables(workflow, settings, catalog.calendars), first),
                question.count,
            )
        )
    except ScheduleError:
        if problems:
            raise NoPreview(problems) from None
        raise
    if problems and not fires:
        raise NoPreview(problems)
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
        "type": first.event_type if first else "sample",
    }
    is_whole = isinstance(sample, dict) and ("specversion" in sample or "data" in sample)
    try:
        scope.event = structured(
            {**implied, **(sample if is_whole and isinstance(sample, dict) else {"data": sample})}
        )
        return input_for(workflow, scope), []
    except (Unreadable, NoMatch) as error:
        return {}, [f"the event starts no run: {error}"]
