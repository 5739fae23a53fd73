"""Explains why a workflow did not run, or what it waits for, the likeliest cause first."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from pydantic import BaseModel
from sqlalchemy import select, union

from headrace.access.roles import Role
from headrace.definitions.kinds.workflow import Workflow
from headrace.runs.states import State
from headrace.schedules.due_fires import plan_times
from headrace.schedules.errors import ScheduleError
from headrace.schedules.timetable import Timetable
from headrace.store.db.query import Query, Row, given
from headrace.store.health import Health, deciding_run
from headrace.store.launch.targets import find_target, timetables_of
from headrace.store.tables import (
    NOW,
    installation,
    periods,
    run_is_active,
    run_is_waiting,
    run_is_whole,
    runs,
    schedules,
    switches,
    ticks,
)
from headrace_api.definition_store.continuous_runs import continuing_runs
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid
from headrace_api.runs.start import PlanTime
from headrace_api.runs.time_zones import zones_of_runs
from headrace_api.runs.views import RunView, view_of
from headrace_api.workflows.ticks import its_ticks
from headrace_api.workflows.upstream_reasons import about_upstream
from headrace_api.workflows.watch_reasons import about_watches

SHOWN = 3
MOST_PLAN_TIMES = 24
SCHEDULER_SILENCE = timedelta(seconds=10)

router = new_router("workflows")

_id = given("workflow", runs.c.definition_id)
_time = given("time", runs.c.plan_time)
CLOCK = Query(select(NOW, installation.c.scheduled_at))
SCHEDULES = Query(
    select(schedules).where(schedules.c.definition_id == _id).order_by(schedules.c.name)
)
TICKS = Query(its_ticks.where(ticks.c.plan_time <= _time).limit(SHOWN))
SWITCH = Query(
    select(switches)
    .where(switches.c.definition_id == _id, switches.c.at <= _time)
    .order_by(switches.c.id.desc())
    .limit(1)
)
_its_runs = select(runs).where(runs.c.definition_id == _id).limit(SHOWN)
ACTIVE = Query(_its_runs.where(run_is_active).order_by(runs.c.id))
WAITING = Query(_its_runs.where(run_is_waiting).order_by(runs.c.backfill_id, runs.c.id))
PLANNED = Query(_its_runs.where(runs.c.plan_time == _time).order_by(runs.c.id.desc()))
PAST = Query(select(periods).where(periods.c.definition_id == _id, periods.c.plan_time == _time))
_end = given("end", runs.c.plan_time)
_recorded = union(
    *(
        select(table.c.plan_time).where(
            table.c.definition_id == _id, table.c.plan_time >= _time, table.c.plan_time < _end
        )
        for table in (ticks, runs, periods)
    )
)
RECORDED = Query(_recorded.order_by("plan_time").limit(MOST_PLAN_TIMES + 1))
LAST = Query(_its_runs.where(run_is_whole).order_by(runs.c.id.desc()))
_deciding = deciding_run(_id).subquery()
FAILING = Query(
    select(runs)
    .join(_deciding, _deciding.c.id == runs.c.id)
    .where(_deciding.c.health == Health.FAILING)
)


class Why(BaseModel):
    reasons: list[str]


@router.get("/workflows/{name}/why")
@needs(Role.VIEWER)
async def why(
    caller: TheCaller, name: str, at: PlanTime | None = None, day: date | None = None
) -> Why:
    """About now, a plan time or a whole day. Without an offset: in the workflow's time zone."""
    if day and (at or not 1900 <= day.year <= 9000):
        raise invalid(["`day` is between 1900 and 9000, and does not go with `at`"])
    async with caller.definition_store() as store:
        if not (await store.row(("Workflow", name)))["version_id"]:
            return Why(reasons=["It is only a draft: submit it."])
        target = await find_target(store.db, caller.workspace, name)
        workflow = await store.cache.typed(store.db, Workflow, target["version_id"])
        settings = await store.cache.settings(store.db, target["settings_id"])
        zone = ZoneInfo(workflow.run_zone(settings))
        now, scheduled_at = await CLOCK.one(store.db)
        explainer = Explainer(store, target, workflow, zone, now)
        if at:
            reasons = await explainer.about_time(at.replace(tzinfo=at.tzinfo or zone))
        elif day:
            reasons = await explainer.about_day(day)
        else:
            reasons = await explainer.about_now()
    is_triggered = workflow.schedules or any(each.type for each in workflow.events)
    if is_triggered and not (scheduled_at and scheduled_at > now - SCHEDULER_SILENCE):
        reasons.insert(0, "No scheduler is at work. Fires and published events wait for one.")
    return Why(reasons=reasons)


@dataclass(frozen=True)
class Explainer:
    store: DefinitionStore
    target: Row
    workflow: Workflow
    zone: ZoneInfo
    now: datetime

    async def about_now(self) -> list[str]:
        faults, facts = await about_watches(self.store.db, self.target, self.workflow, self._local)
        reasons = await self._stopped(self.now) + faults
        if self.workflow.upstream:
            reasons += await about_upstream(self.store, self.target, self._local)
        rows = [*await self._query(ACTIVE), *await self._query(WAITING)] or (
            await self._query(LAST)
        )[:1]
        for row in await self._query(FAILING):
            zones = await zones_of_runs(self.store.db, self.store.cache, [row])
            when = self._local(row["plan_time"], zones[row["id"]])
            reasons.append(f"It is failing, since its run for {when} failed.")
            rows.insert(0, row)
        for row in rows:
            reasons += await self._run_status(row)
        for tick in await self._query(TICKS):
            if not tick["run_id"]:
                reasons += await self._about(tick["plan_time"])
        for row in await self._query(SCHEDULES):
            reasons.append(f'Schedule "{row["name"]}" ({row["words"]}) {self._outlook(row)}.')
        types = (each.type for each in self.workflow.events if each.type)
        reasons += (*facts, *(f'It takes events of type "{each}".' for each in types))
        if self.workflow.mode == "continuous":
            if not await continuing_runs(self.store.db, [self.target["id"]]):
                reasons.append("It is continuous, and runs once it is started.")
        elif not self.workflow.has_triggers:
            reasons.append("It has no schedule and takes no events, so it runs only when asked.")
        return list(dict.fromkeys(reasons))

    async def faults(self) -> list[str]:
        """What keeps it from starting at all."""
        faults, _ = await about_watches(self.store.db, self.target, self.workflow, self._local)
        faults += (
            f'Schedule "{row["name"]}" {self._outlook(row)}.'
            for row in await self._query(SCHEDULES)
            if row["error"]
        )
        return await self._stopped(self.now) + faults

    async def about_day(self, day: date) -> list[str]:
        first = datetime.combine(day, datetime.min.time(), self.zone)
        if reasons := await self._within(first, first + timedelta(days=1)):
            return reasons
        found = await timetables_of(self.store.db, self.store.cache, self.target)
        return [self._nothing_due(f"on {day}", found)]

    async def about_time(self, time: datetime) -> list[str]:
        """One without seconds stands for its whole minute."""
        time = time.astimezone(UTC)  # in a zone, one in a repeated hour equals no other
        span = timedelta(seconds=1 if time.second else 60)
        if reasons := await self._within(time, time + span):
            return reasons
        earlier = [
            f"Before that: {self._describe_tick(tick)}" for tick in await self._query(TICKS, time)
        ]
        return await self._about(time) + earlier

    async def _within(self, first: datetime, end: datetime) -> list[str]:
        try:
            found = await timetables_of(self.store.db, self.store.cache, self.target)
            due = takewhile(lambda each: each[0] < end, plan_times(found, first))
            times = {time for time, _ in islice(due, MOST_PLAN_TIMES + 1)}
        except ScheduleError as error:
            return [f"Its schedule cannot be followed: {error}."]
        times.update(row["plan_time"] for row in await self._query(RECORDED, first, end=end))
        reasons = []
        for time in sorted(times)[:MOST_PLAN_TIMES]:
            reasons += await self._about(time)
        more = ["There are more, which `ticks` lists."] * (len(times) > MOST_PLAN_TIMES)
        return [*dict.fromkeys(reasons), *more]

    async def _about(self, time: datetime) -> list[str]:
        recorded = await self._query(TICKS, time)
        reasons = [
            self._describe_tick(t) for t in recorded if t["plan_time"] == time and not t["run_id"]
        ]
        for row in await self._query(PLANNED, time):
            reasons += await self._run_status(row)
        reasons += (
            f"Run {row['run_id']}, for {self._local(time)}, ended {row['state']},"
            " and has passed its retention."
            for row in await self._query(PAST, time)
        )
        return reasons or await self._stopped(time) or [await self._unrecorded(time)]

    async def _unrecorded(self, time: datetime) -> str:
        when = self._local(time)
        try:
            found = await timetables_of(self.store.db, self.store.cache, self.target)
            names = [name for name, timetable in found.items() if timetable.latest(time) == time]
        except ScheduleError as error:
            return f"Its schedule cannot be followed: {error}."
        if not names:
            return self._nothing_due(f"at {when}", found)
        (row, *_) = [row for row in await self._query(SCHEDULES) if row["name"] in names]
        if time > self.now or (row["due_at"] and row["due_at"] <= self.now):
            return f'Schedule "{row["name"]}" is still to fire for {when}.'
        return (
            f'Schedule "{row["name"]}" was not in force at {when}, or a holiday has moved that'
            " fire. A backfill runs past periods."
        )

    async def _stopped(self, time: datetime) -> list[str]:
        switched = await self._query(SWITCH, time)
        return [
            f"It was stopped at {self._local(row['at'])} by {row['by']}."
            for row in switched
            if not row["started"]
        ]

    async def _run_status(self, row: Row) -> list[str]:
        run = await view_of(self.store.db, self.store.cache, row)
        verb = "has" if run.state in (State.SUCCEEDED, State.FAILED) else "is"
        head = f"Run {run.id}, for {self._local(run.plan_time, run.timezone)}, {verb} {run.state}"
        return [f"{head}: {run.reason}" if run.reason else f"{head}.", *blocked_jobs(run)[:SHOWN]]

    def _nothing_due(self, when: str, found: Mapping[str, Timetable]) -> str:
        updates = " No update of its `upstream` started a run for then."
        return nothing_due(when, found) + updates * bool(self.workflow.upstream)

    def _describe_tick(self, tick: Row) -> str:
        what = (
            f'{tick["cause"].capitalize()} "{tick["trigger"]}" at {self._local(tick["plan_time"])}'
        )
        return (
            f"{what} made run {tick['run_id']}."
            if tick["run_id"]
            else f"{what} made no run: {tick['reason']}."
        )

    def _outlook(self, row: Row) -> str:
        if row["error"]:
            return f"cannot be followed: {row['error']}"
        if self.target["stopped_by"]:
            return "is off until the workflow is started"
        return (
            f"fires next at {self._local(row['next_run_at'])}"
            if row["next_run_at"]
            else "has no more fires"
        )

    def _local(self, time: datetime, zone: str | None = None) -> str:
        return time.astimezone(ZoneInfo(zone) if zone else self.zone).isoformat(timespec="seconds")

    async def _query(
        self, query: Query, time: datetime | None = None, **more: datetime
    ) -> list[Row]:
        values = {"workflow": self.target["id"], "workspace": self.store.workspace}
        return await query.all(self.store.db, time=time or self.now, **values, **more)


def nothing_due(when: str, timetables: Mapping[str, Timetable]) -> str:
    rules = "; ".join(timetable.in_words() for timetable in timetables.values())
    return f"Nothing was due {when}" + (f": it runs {rules}." if rules else ".")


def blocked_jobs(run: RunView) -> list[str]:
    """Those that have a reason come first, since only a few are shown."""
    parts = [(f'Job "{job.name}"', job) for job in run.jobs]
    items = [
        (f'Item {item.index} of job "{job.name}"', item)
        for job in run.jobs
        for item in job.items or ()
    ]
    under_way = (State.QUEUED, State.RETRYING, State.RUNNING, State.CANCELLING)
    return [
        f"{name} is {part.state}: {part.reason}" if part.reason else f"{name} is {part.state}."
        for name, part in sorted((*parts, *items), key=lambda each: not each[1].reason)
        if part.state in under_way
    ]
