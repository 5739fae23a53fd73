"""Runs a workflow for past plan times. All the runs are made at once, and wait their turn."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Literal
from uuid import UUID
from zoneinfo import ZoneInfo

from fastapi import Response
from pydantic import BaseModel, Field
from sqlalchemy import func, insert, select, update

from headrace.access.roles import Role
from headrace.definitions.fields import Model
from headrace.definitions.kinds.workflow import Workflow
from headrace.runs.events import Cancel
from headrace.runs.states import ENDED, State
from headrace.schedules.due_fires import plan_times
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.launch.launcher import BadInput, Launch, NewRun, create_runs
from headrace.store.launch.targets import find_target, timetables_of
from headrace.store.runs.commands import send_commands
from headrace.store.tables import (
    NOW,
    backfills,
    definitions,
    run_is_backfilled,
    runs,
    schedules,
)
from headrace.store.upstream import prerequisites
from headrace.upstream.backfill import Place, PlannedRun
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Id, IdCursor, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid, not_found
from headrace_api.runs.start import Input, PlanTime, as_input
from headrace_api.runs.time_zones import zones_of_workflows
from headrace_api.workflows.backfill_plans import BackfillPlan

MOST_RUNS = 20_000
CHUNK = 250  # other requests get their turn in between

router = new_router("backfills")

_workflow = given("workflow", runs.c.definition_id)
# Waits for a scheduler that is firing them. Others skip them until this backfill's runs exist.
LOCK_SCHEDULES = Query(
    select(schedules.c.name).where(schedules.c.definition_id == _workflow).with_for_update()
)
CLOCK = Query(select(NOW))
_stated = backfills.c[
    "definition_id", "first", "last", "max_active_runs", "created_by", "downstream"
]
CREATE = Query(
    insert(backfills)
    .values({each: given(each.name, each) for each in _stated})
    .returning(backfills.c.id)
)
_listed = (
    select(backfills, definitions.c.name.label("workflow"))
    .join_from(backfills, definitions)
    .where(definitions.c.workspace_id == given("workspace", definitions.c.workspace_id))
)
_this = backfills.c.id == given("backfill", backfills.c.id)
ONE = Query(_listed.where(_this))
_its_runs = (run_is_backfilled, runs.c.backfill_id == any_of("ids", runs.c.backfill_id))
COUNTS = Query(
    select(runs.c.backfill_id, runs.c.state, func.count())
    .where(*_its_runs)
    .group_by(runs.c.backfill_id, runs.c.state)
)
OPEN_RUNS = Query(select(runs.c.id).where(*_its_runs, runs.c.ended_at.is_(None)))
NOTE_CANCEL = Query(update(backfills).where(_this).values(cancelled_at=NOW))


class BackfillRequest(Model):
    from_: PlanTime = Field(alias="from")
    """The bounds are plan times, both included. Without an offset: in the workflow's zone."""
    to: PlanTime
    max_active_runs: int | None = Field(default=None, ge=1, le=1000)
    """Unless given: the workflow's. It cannot go past one that the workflow states."""
    existing: Literal["skip", "failed", "all"] = "skip"
    """Which plan times run: those that never ran; those whose runs all failed or were cancelled
    midway; or all."""
    downstream: bool = False
    """Also runs the workflows that follow it by `upstream`, period by period."""
    params: Input = {}
    dry_run: bool = False


class Planned(BaseModel):
    plan_times: list[datetime]
    skipped: list[datetime]
    """Those that `existing` leaves out."""
    future_from: datetime | None
    """The first plan time in the range that is still to come. It and all later are left out."""
    total: int
    max_active_runs: int
    timezone: str
    downstream: list[str]
    runs_by_workflow: dict[str, int]
    stopped_dependants: list[str]
    """They are left out, with those that follow only them."""


class Backfill(BaseModel):
    id: int
    workflow: str
    state: State
    from_: datetime = Field(serialization_alias="from")
    to: datetime
    timezone: str
    """The workflow's, in which bounds without an offset are read."""
    max_active_runs: int
    total: int
    counts: dict[State, int]
    downstream: list[str]
    """The dependants that it takes along, in their order."""
    created_by: str
    created_at: datetime


class NewBackfill(Backfill, Planned):
    pass


@router.post("/workflows/{name}/backfills", status_code=201)
@needs(Role.OPERATOR, "backfill.start")
async def start_backfill(
    caller: TheCaller, name: str, body: BackfillRequest, response: Response
) -> NewBackfill | Planned:
    launcher = caller.services.launcher

    async def new_run(backfill: int, run: PlannedRun) -> NewRun:
        time, schedule = run.plan_time, wanted[run.plan_time]
        key = f"backfill:{backfill}:{time.isoformat()}"
        launch = Launch(
            cause="backfill", by=caller.identity, plan_time=time, backfill=backfill, key=key
        )
        if run.workflow == name:
            calendar, values = named[schedule].calendar, as_input(body.params)
            launch = replace(
                launch, trigger=schedule, calendar=calendar, timezone=zones[schedule], input=values
            )
            return await launcher.new_run(db, target, launch)
        launch = replace(launch, parent_timezone=workflow.run_zone(settings, zones[schedule]))
        try:
            return await launcher.new_run(db, plan.targets[run.workflow], launch)
        except BadInput as error:
            raise invalid([f'its dependant "{run.workflow}" cannot run: {error}']) from None

    # Under the workspace's lock, so that of two that overlap, the second finds the first's runs.
    async with caller.definition_store(changing=True) as store:
        db = store.db
        target = await find_target(db, caller.workspace, name)
        workflow = await store.cache.typed(db, Workflow, target["version_id"])
        settings = await store.cache.settings(db, target["settings_id"])
        zone, named = ZoneInfo(workflow.run_zone(settings)), workflow.named_schedules
        zones = {each: workflow.schedule_zone(settings, each) for each in named}
        first, last = (
            time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)
            for time in (body.from_, body.to)
        )
        now = await CLOCK.value(db)
        wanted, future_from = await plan_times_in(store, target, first, last, now)
        last = max(first, min(last, now))
        if not body.dry_run:
            await LOCK_SCHEDULES.run(db, workflow=target["id"])
        most = min(
            filter(None, (body.max_active_runs or workflow.run_limit, workflow.max_active_runs))
        )
        plan = BackfillPlan(store, target)
        if body.downstream:
            await plan.add_dependants()
        to_make = await plan.runs(list(wanted), body.existing, most)
        if len(to_make) > MOST_RUNS:
            raise invalid([f"a backfill has at most {MOST_RUNS:,} runs; split the range"])
        chosen = dict.fromkeys(run.plan_time for run in to_make)
        counts = Counter(run.workflow for run in to_make)
        planned = Planned(
            plan_times=[time.astimezone(zone) for time in chosen],
            skipped=[time.astimezone(zone) for time in wanted if time not in chosen],
            future_from=future_from and future_from.astimezone(zone),
            total=len(to_make),
            max_active_runs=most,
            timezone=zone.key,
            downstream=plan.dependants,
            runs_by_workflow={each: counts[each] for each in (name, *plan.dependants)},
            stopped_dependants=plan.stopped,
        )
        if body.dry_run:
            # Refuses what the real one would.
            for run in {each.workflow: each for each in reversed(to_make)}.values():
                await new_run(0, run)
            response.status_code, caller.entry.action = 200, None
            return planned
        backfill = await CREATE.value(
            db,
            definition_id=target["id"],
            first=first,
            last=last,
            max_active_runs=most,
            created_by=caller.identity,
            downstream=plan.dependants or None,
        )
        detail = {"backfill": backfill, "from": first, "to": last, "runs": len(to_make)}
        caller.entry.detail = detail | ({"downstream": plan.dependants} if body.downstream else {})
        await make_runs(db, to_make, partial(new_run, backfill))
        return NewBackfill(**dict(await find_backfill(db, caller, backfill)) | dict(planned))


async def make_runs(
    db: Db, planned: list[PlannedRun], new_run: Callable[[PlannedRun], Awaitable[NewRun]]
) -> None:
    ids: dict[Place, UUID] = {}
    for first in range(0, len(planned), CHUNK):
        chunk = [(each, await new_run(each)) for each in planned[first : first + CHUNK]]
        await create_runs(db, [run for _, run in chunk])
        ids |= {(each.workflow, each.plan_time): run.id for each, run in chunk}
        if pairs := [(run.id, ids[place]) for each, run in chunk for place in each.after]:
            await prerequisites.RECORD.run(db, **prerequisites.NEW.of(pairs))


async def plan_times_in(
    store: DefinitionStore, target: Row, first: datetime, last: datetime, now: datetime
) -> tuple[dict[datetime, str], datetime | None]:
    """The range's plan times until now, each with a schedule that has it, and its next one."""
    if first > last:
        raise invalid(["`from` is after `to`"])
    if not (timetables := await timetables_of(store.db, store.cache, target)):
        workflow = await store.cache.typed(store.db, Workflow, target["version_id"])
        message = f'workflow "{workflow.name}" has no schedule to give the plan times'
        advice = ". Backfill a workflow upstream of it with `downstream`"
        raise invalid([message + advice * bool(workflow.upstream)])
    found: dict[datetime, str] = {}
    for time, schedule in plan_times(timetables, first):
        if time > last:
            break
        if time > now:
            return found, time
        found[time] = schedule
        if len(found) > MOST_RUNS:
            raise invalid([f"a backfill has at most {MOST_RUNS:,} plan times; split the range"])
    return found, None


@router.get("/backfills")
@needs(Role.VIEWER)
async def list_backfills(
    caller: TheCaller,
    workflow: str | None = None,
    search: Search = "",
    limit: Limit = PAGE,
    cursor: IdCursor = None,
) -> Page[Backfill]:
    found = _listed.order_by(backfills.c.id.desc()).limit(limit + 1)
    found = found.where(contains(search, definitions.c.name))
    if workflow:
        found = found.where(definitions.c.name == workflow)
    if cursor:
        found = found.where(backfills.c.id < cursor)
    async with caller.database.connection() as db:
        items = await views_of(db, caller, await Query(found).all(db, workspace=caller.workspace))
    return page_of(items, limit, lambda backfill: backfill.id)


@router.get("/backfills/{backfill}")
@needs(Role.VIEWER)
async def read_backfill(caller: TheCaller, backfill: Id) -> Backfill:
    """`GET /runs?backfill=ID` lists its runs."""
    async with caller.database.connection() as db:
        return await find_backfill(db, caller, backfill)


@router.post("/backfills/{backfill}/cancel")
@needs(Role.OPERATOR, "backfill.cancel")
async def cancel_backfill(caller: TheCaller, backfill: Id) -> Backfill:
    async with caller.change() as db:
        await find_backfill(db, caller, backfill)
        if open_runs := [row["id"] for row in await OPEN_RUNS.all(db, ids=[backfill])]:
            await NOTE_CANCEL.run(db, backfill=backfill)
            await send_commands(db, open_runs, Cancel(by=caller.identity))
        return await find_backfill(db, caller, backfill)


async def find_backfill(db: Db, caller: Caller, backfill: int) -> Backfill:
    if not (
        found := await views_of(
            db, caller, await ONE.all(db, workspace=caller.workspace, backfill=backfill)
        )
    ):
        raise not_found(f"backfill {backfill}")
    return found[0]


async def views_of(db: Db, caller: Caller, rows: list[Row]) -> list[Backfill]:
    counts: dict[int, dict[State, int]] = {row["id"]: {} for row in rows}
    for backfill, state, count in await COUNTS.all(db, ids=list(counts)):
        counts[backfill][State(state)] = count
    workflows = {row["definition_id"] for row in rows}
    zones = await zones_of_workflows(db, caller.services.versions, workflows)
    return [
        Backfill(
            **dict(row) | {"downstream": row["downstream"] or []},
            from_=row["first"],
            to=row["last"],
            timezone=zones[row["definition_id"]],
            state=state_of(set(counts[row["id"]]), row["cancelled_at"] is not None),
            total=sum(counts[row["id"]].values()),
            counts=counts[row["id"]],
        )
        for row in rows
    ]


def state_of(states: set[State], cancelled: bool) -> State:
    if states - ENDED:
        return State.CANCELLING if cancelled else State.RUNNING
    order = (State.CANCELLED, State.FAILED) if cancelled else (State.FAILED, State.CANCELLED)
    return next((state for state in order if state in states), State.SUCCEEDED)
