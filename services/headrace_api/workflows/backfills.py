"""Runs a workflow for past plan times. All the runs are made at once, and wait their turn."""

from datetime import UTC, datetime
from itertools import islice
from typing import Literal
from zoneinfo import ZoneInfo

from fastapi import Response
from pydantic import BaseModel, Field
from sqlalchemy import except_, func, insert, select, update

from headrace.access.roles import Role
from headrace.definitions.fields import Model
from headrace.definitions.kinds.workflow import Workflow
from headrace.runs.events import Cancel
from headrace.runs.states import ENDED, State
from headrace.schedules.due_fires import plan_times
from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.launch.launcher import Launch, create_runs
from headrace.store.launch.targets import find_target, timetables_of
from headrace.store.runs.commands import send_commands
from headrace.store.tables import (
    NOW,
    among,
    backfills,
    definitions,
    periods,
    run_is_backfilled,
    run_is_whole,
    runs,
    schedules,
)
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Id, IdCursor, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid, not_found
from headrace_api.runs.start import Input, PlanTime, as_input
from headrace_api.runs.time_zones import zones_of_workflows

MOST_RUNS = 20_000
CHUNK = 250  # other requests get their turn in between

router = new_router("backfills")

_workflow = given("workflow", runs.c.definition_id)
_range = given("first", runs.c.plan_time), given("last", runs.c.plan_time)
_runs, _past = (
    select(table.c.plan_time).where(
        table.c.definition_id == _workflow, table.c.plan_time.between(*_range)
    )
    for table in (runs, periods)
)
_ran = runs.c.started_at.is_not(None) | runs.c.ended_at.is_(None)
_have_run = _runs.where(run_is_whole, _ran).union_all(_past.where(periods.c.started))
_unsuccessful = among(runs.c.state, State.FAILED, State.CANCELLED)
_sound = _runs.where(run_is_whole, ~_unsuccessful).union_all(
    _past.where(among(periods.c.state, State.SUCCEEDED))
)
RAN, FAILED = Query(_have_run), Query(except_(_have_run, _sound))
# Waits for a scheduler that is firing them. Others skip them until this backfill's runs exist.
LOCK_SCHEDULES = Query(
    select(schedules.c.name).where(schedules.c.definition_id == _workflow).with_for_update()
)
CLOCK = Query(select(NOW))
_stated = backfills.c["definition_id", "first", "last", "max_active_runs", "created_by"]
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

    def launch_for(backfill: int, time: datetime, schedule: str) -> Launch:
        return Launch(
            cause="backfill",
            by=caller.identity,
            trigger=schedule,
            calendar=named[schedule].calendar,
            plan_time=time,
            timezone=zones[schedule],
            input=as_input(body.params),
            backfill=backfill,
            key=f"backfill:{backfill}:{time.isoformat()}",
        )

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
        chosen = await chosen_of(db, wanted, body.existing, target["id"], first, last)
        most = min(
            filter(None, (body.max_active_runs or workflow.run_limit, workflow.max_active_runs))
        )
        planned = Planned(
            plan_times=[time.astimezone(zone) for time in chosen],
            skipped=[time.astimezone(zone) for time in wanted if time not in chosen],
            future_from=future_from and future_from.astimezone(zone),
            total=len(chosen),
            max_active_runs=most,
            timezone=zone.key,
        )
        if body.dry_run:
            for time, schedule in islice(chosen.items(), 1):  # refuses what the real one would
                await launcher.new_run(db, target, launch_for(0, time, schedule))
            response.status_code, caller.entry.action = 200, None
            return planned
        backfill = await CREATE.value(
            db,
            definition_id=target["id"],
            first=first,
            last=last,
            max_active_runs=most,
            created_by=caller.identity,
        )
        caller.entry.detail = {"backfill": backfill, "from": first, "to": last, "runs": len(chosen)}
        launches = (launch_for(backfill, time, schedule) for time, schedule in chosen.items())
        while chunk := list(islice(launches, CHUNK)):
            await create_runs(db, [await launcher.new_run(db, target, each) for each in chunk])
        return NewBackfill(**dict(await find_backfill(db, caller, backfill)) | dict(planned))


async def chosen_of(
    db: Db, wanted: dict[datetime, str], existing: str, workflow: int, *bounds: datetime
) -> dict[datetime, str]:
    if existing == "all":
        return wanted
    keeps, (first, last) = existing == "failed", bounds
    rows = await (FAILED if keeps else RAN).all(db, workflow=workflow, first=first, last=last)
    found = {row[0] for row in rows}
    return {time: schedule for time, schedule in wanted.items() if (time in found) == keeps}


async def plan_times_in(
    store: DefinitionStore, target: Row, first: datetime, last: datetime, now: datetime
) -> tuple[dict[datetime, str], datetime | None]:
    """The range's plan times until now, each with a schedule that has it, and its next one."""
    if first > last:
        raise invalid(["`from` is after `to`"])
    if not (timetables := await timetables_of(store.db, store.cache, target)):
        raise invalid([f'workflow "{target["name"]}" has no schedule to give the plan times'])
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
            **row,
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
