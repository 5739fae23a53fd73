"""Starts a run of a workflow or a script by hand."""

from datetime import datetime
from functools import partial
from typing import Annotated, NamedTuple

import orjson
from fastapi import Header, Response
from pydantic import BeforeValidator, Field
from pydantic_core import to_json

from headrace.access.roles import Role
from headrace.definitions.fields import Model, Name, Text
from headrace.store.audit import Entry
from headrace.store.db.query import Query, Row
from headrace.store.launch.launcher import Launch
from headrace.store.launch.targets import find_target, named_target
from headrace.templates.scope import Given
from headrace_api.definition_store.edit_permissions import EditPermissions
from headrace_api.http.context import Caller, Services, TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid
from headrace_api.runs.read import current_view
from headrace_api.runs.views import RunView, view_of
from headrace_api.runs.wait_reasons import LIMIT_FACTS, WaitFacts

LONGEST_INPUT = 1_000_000
LONGEST_BATCHED_INPUT = 100_000  # so that a batch's statement stays far below Postgres's 1 GB

router = new_router("runs")


STARTABLE = Query(named_target.add_columns(*LIMIT_FACTS))


class Startable(NamedTuple):
    workspace: int
    kind: str
    name: str
    draft: bool


def structure_as_text(value: object) -> object:
    return to_json(value).decode() if isinstance(value, list | dict) else value


def iso_time(text: object) -> datetime:
    """Pydantic alone would take 20270104 for a number of seconds since 1970."""
    try:
        time = datetime.fromisoformat(str(text))
    except ValueError:
        raise ValueError("write a time as 2027-01-04T02:30, with or without an offset") from None
    if not 1900 <= time.year <= 9000:
        raise ValueError("the year is between 1900 and 9000")
    return time


Input = dict[
    str, Annotated[Text, Field(max_length=LONGEST_INPUT), BeforeValidator(structure_as_text)]
]
PlanTime = Annotated[datetime, BeforeValidator(iso_time)]
IdempotencyKey = Annotated[str | None, Header(min_length=1, max_length=255)]


class RunRequest(Model):
    params: Input = {}
    plan_time: PlanTime | None = None
    """Without an offset, it is in the workflow's time zone."""
    draft: bool = False


class WorkflowRunRequest(RunRequest):
    only: Annotated[list[Name], Field(min_length=1)] | None = None
    """Runs these jobs alone."""


class ScriptRunRequest(RunRequest):
    connection: Name | None = None


@router.post("/workflows/{name}/runs", status_code=201)
@needs(Role.TRIGGER, "run.start", for_one_workflow=True)
async def run_workflow(
    caller: TheCaller,
    name: str,
    response: Response,
    body: WorkflowRunRequest | None = None,
    idempotency_key: IdempotencyKey = None,
) -> RunView:
    return await start(
        caller, "Workflow", name, body or WorkflowRunRequest(), idempotency_key, response
    )


@router.post("/scripts/{name}/runs", status_code=201)
@needs(Role.EDITOR, "run.start")
async def run_script(
    caller: TheCaller,
    name: str,
    response: Response,
    body: ScriptRunRequest | None = None,
    idempotency_key: IdempotencyKey = None,
) -> RunView:
    return await start(
        caller, "Script", name, body or ScriptRunRequest(), idempotency_key, response
    )


async def start(
    caller: Caller, kind: str, name: str, body: RunRequest, key: str | None, response: Response
) -> RunView:
    services = caller.services
    stated = body.model_dump(exclude_defaults=True)
    if "only" in stated:  # it can leave out a check
        caller.who.require(Role.OPERATOR, "`only`")
    if body.draft:
        await require_may_run_draft(caller, kind, name)
    launch = Launch(
        cause="manual",
        by=caller.identity,
        run_as=caller.identity if body.draft or kind == "Script" else None,
        input=as_input(body.params),
        key=key and f"request:{key}",
        request_digest=key
        and services.vault.sign(orjson.dumps(stated, option=orjson.OPT_SORT_KEYS)),
        **{field: value for field, value in stated.items() if field != "params"},
    )
    caller.entry.detail = {**stated, "run": launch.id}
    if body.params:
        caller.entry.detail["params"] = sorted(body.params)
    what = Startable(caller.workspace, kind, name, body.draft)
    is_small = sum(map(len, body.params.values())) <= LONGEST_BATCHED_INPUT
    row, view = await services.batches.join(
        what if is_small else launch.id, (launch, caller.entry), partial(make_runs, services, what)
    )
    caller.entry.written = True
    if view:
        return view
    if caller.who.workflow and row["created_by"] != caller.identity:
        raise invalid(["this Idempotency-Key has been used by another caller"])
    if row["request_digest"] != launch.request_digest:
        raise invalid([f"this Idempotency-Key started run {row['id']}, with another request body"])
    response.headers["Idempotent-Replayed"] = "true"
    return await current_view(caller, row["id"])


async def make_runs(
    services: Services, what: Startable, requests: list[tuple[Launch, Entry]]
) -> list[tuple[Row, RunView | None]]:
    """Each request's run, with its view if it is new."""
    launches, entries = zip(*requests, strict=True)
    async with services.database.connection() as db:
        target = await find_target(
            db, what.workspace, what.name, what.kind, draft=what.draft, by=STARTABLE
        )
        in_burst = services.supervisor_wakeups.in_burst() or len(requests) > 1
        rows = await services.launcher.launch_each(db, target, launches, entries, wake=not in_burst)
        if in_burst:
            services.supervisor_wakeups.wake_soon()
        facts = WaitFacts({target["id"]: target}, supervised=target["supervised"])
        view = partial(view_of, db, services.versions, facts=facts)
        return [
            (row, await view(row) if row["id"] == launch.id else None)
            for row, launch in zip(rows, launches, strict=True)
        ]


async def require_may_run_draft(caller: Caller, kind: str, name: str) -> None:
    """A draft runs as whoever starts it, with the masked values that its workflow holds."""
    caller.who.require(Role.EDITOR, "running a draft")
    if kind == "Workflow" and not caller.who.rights.unlimited:
        async with caller.definition_store() as store:
            row = await store.row((kind, name))
            await EditPermissions(store, caller.who).require_changeable((kind, name), row)


def as_input(params: dict[str, str]) -> dict[str, Given]:
    return {name: Given(text=text) for name, text in params.items()}
