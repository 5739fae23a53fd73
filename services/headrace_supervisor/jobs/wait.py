"""`wait` jobs, which hold no slot: for a time, a file or another workflow's period."""

from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import func, null, select, union_all, update
from sqlalchemy.dialects.postgresql import distinct_on

from headrace.broker.messages import Outcome
from headrace.definitions.catalog import mentions
from headrace.definitions.fields import Language
from headrace.definitions.file_patterns import is_pattern, pattern_fault
from headrace.definitions.jobs.wait import WaitJob
from headrace.definitions.kinds.file import REMOTE
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.problems import quoted
from headrace.results.models import Output
from headrace.runs.events import Verdict
from headrace.runs.states import Failure, State
from headrace.schedules.errors import ScheduleError
from headrace.schedules.wait_times import shifted, wait_until
from headrace.store.db.query import Query, Row, given
from headrace.store.files import ANY_FILE, IS_THERE, stored_name
from headrace.store.launch.targets import NothingToRun, find_target, timetables_of
from headrace.store.tables import (
    NOW,
    among,
    attempts,
    periods,
    run_is_whole,
    runs,
)
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace_supervisor.jobs.file_waits import find_on_server, find_uploaded
from headrace_supervisor.state.job_conditions import check_result, render_key, templates_in
from headrace_supervisor.state.sibling_runs import SiblingRuns, top_runs
from headrace_supervisor.state.step import LockedRun, Step
from headrace_supervisor.templates.scopes import FACTS, Scopes

RECHECK = timedelta(seconds=15)  # a fallback: a run's end or an upload wakes the attempt

_workflow = given("workflow", runs.c.definition_id)
_whole_runs = (runs.c.definition_id == _workflow, run_is_whole)
_time = given("time", runs.c.plan_time)
_its_periods = periods.c.definition_id == _workflow
LATEST = Query(
    select(
        func.greatest(
            *(
                select(func.max(time)).where(*its, time <= _time).scalar_subquery()
                for time, its in (
                    (runs.c.plan_time, _whole_runs),
                    (periods.c.plan_time, [_its_periods]),
                )
            )
        )
    )
)
_tried = union_all(
    select(*runs.c["id", "state", "parent_run_id"]).where(*_whole_runs, runs.c.plan_time == _time),
    select(periods.c.run_id, periods.c.state, null()).where(
        _its_periods, periods.c.plan_time == _time
    ),
).subquery()
# Of one parent's runs, one is enough to find the others by.
_one_each = func.coalesce(_tried.c.parent_run_id, _tried.c.id)
_best_first = (among(_tried.c.state, State.SUCCEEDED).desc(), _tried.c.id.desc())
TRIED = Query(select(_tried).ext(distinct_on(_one_each)).order_by(_one_each, *_best_first))
CLOCK = Query(select(NOW))
SLEEP = Query(
    update(attempts)
    .where(attempts.c.id == given("attempt", attempts.c.id))
    .values(
        due_at=func.least(
            given("until", attempts.c.due_at), attempts.c.started_at + attempts.c.timeout
        ),
        awaits=given("other", attempts.c.awaits),
        awaits_plan_time=given("period", attempts.c.awaits_plan_time),
        awaits_file=given("file", attempts.c.awaits_file),
        note=given("words", attempts.c.note),
    )
)


class NotYet(NamedTuple):
    until: datetime
    words: str
    other: int | None = None
    period: datetime | None = None
    file: str | None = None


async def check_wait(step: Step, attempt: Row, scopes: Scopes) -> None:
    """End the attempt if what it waits for has come. Otherwise set its timer to check again."""
    locked = step.runs[attempt["run_id"]]
    job, now = locked.run.plan.job(attempt["job"], WaitJob), await CLOCK.value(step.db)
    try:
        if job.workflow:
            found = await for_workflow(step, locked, job, job.workflow, now)
        elif job.file is not None:
            found = await for_file(step, locked, job, attempt, scopes, now)
        else:
            found = await for_time(step, locked, job, attempt["item"], scopes, now)
    except (NothingToRun, ScheduleError, TemplateError) as error:
        step.end_attempt(attempt, Verdict(State.FAILED, Failure.ERROR, str(error), final=True))
        return
    if isinstance(found, NotYet):
        await SLEEP.run(step.db, attempt=attempt["id"], **found._asdict())
        step.loops_to_wake.add("timers")
    else:
        outcome = Outcome(attempt=attempt["id"], result="succeeded", output=found)
        step.end_attempt(
            attempt, await check_result(step.db, locked, attempt, outcome, scopes), found
        )


async def for_time(
    step: Step, locked: LockedRun, job: WaitJob, item: int, scopes: Scopes, now: datetime
) -> NotYet | Output:
    plan, facts = locked.run.plan, await FACTS.one(step.db, run=locked.id)
    scope, _ = await scopes.for_job(
        step.db, facts, plan, job.name, item, templates_in(job, "until")
    )
    text = render_key("until", lambda: Renderer(scope).shown(job.until or "", Language.TEXT))
    moment = render_key("until", lambda: wait_until(text, scope.plan_time, plan.timezone))
    shown = moment.astimezone(ZoneInfo(plan.timezone)).isoformat()
    return Output(value=shown) if moment <= now else NotYet(moment, f"waits until {shown}")


async def for_file(
    step: Step, locked: LockedRun, job: WaitJob, attempt: Row, scopes: Scopes, now: datetime
) -> NotYet | Output:
    """Return the file's name, or a pattern's files. None is read, so no version is pinned."""
    plan, facts, item = locked.run.plan, await FACTS.one(step.db, run=locked.id), attempt["item"]
    scope, _ = await scopes.for_job(step.db, facts, plan, job.name, item, templates_in(job, "file"))
    renderer = Renderer(scope)
    name = render_key("file", lambda: renderer.render(job.file or "", Language.PATTERN))
    if renderer.hidden:
        raise TemplateError("`file`: it is shown to all, so it cannot hold a masked value")
    if fault := pattern_fault(name):
        raise TemplateError(f"`file`: {quoted(name)} {fault}")
    if name.startswith(REMOTE):
        found = await find_on_server(step.db, locked, attempt, name, now)
        return found if isinstance(found, Output) else NotYet(now + RECHECK, found)
    if is_pattern(name):
        found = await find_uploaded(step.db, locked.row["workspace_id"], name)
        return found if isinstance(found, Output) else NotYet(now + RECHECK, found, file=ANY_FILE)
    name = await stored_name(step.db, locked.row["workspace_id"], name)
    if await IS_THERE.value(step.db, workspace=locked.row["workspace_id"], asked=name):
        return Output(value=name)
    return NotYet(now + RECHECK, f'waits for the file "{name}" to be uploaded', file=name)


async def for_workflow(
    step: Step, locked: LockedRun, job: WaitJob, name: str, now: datetime
) -> NotYet | Output:
    """Return the id of the run that succeeded, or no value for the first run of a series."""
    db, zone = step.db, ZoneInfo(locked.run.plan.timezone)
    target = await find_target(db, locked.row["workspace_id"], name)
    limit = shifted(locked.row["plan_time"], job.offset, locked.run.plan.timezone).astimezone(zone)
    if timetables := await timetables_of(db, step.versions, target):
        period = max(
            filter(None, (each.latest(limit) for each in timetables.values())), default=None
        )
        if period is None and await needs_this_one(step, locked, name):
            return Output()  # or neither could begin
        if period is None:
            raise NothingToRun(
                f'workflow "{name}" has no plan time up to {limit.isoformat()}, so there is no run '
                'to wait for. Move its schedule\'s "start" back, or mark this job as succeeded'
            )
    else:
        period = await LATEST.value(db, workflow=target["id"], time=limit)
    tried = await TRIED.all(db, workflow=target["id"], time=period) if period else []
    tried = sorted(tried, key=lambda each: each["id"], reverse=True)
    run = tried[0] if tried else None
    status = f"run {run['id']} is {run['state']}" if run else "it has no such run yet"
    if succeeded := [each for each in tried if each["state"] == State.SUCCEEDED]:
        found = await with_all_siblings(step, locked, job, name, succeeded)
        if isinstance(found, Output):
            return found
        run, status = None, found
    is_queued = run and run["state"] == State.WAITING and name == locked.run.plan.workflow.name
    if is_queued and period and period < locked.row["plan_time"]:
        status += " its turn, and is given this run's when no job of this one is at work"
    elif is_queued:
        status += ' its turn. If this run has that turn, cancel it or raise "max_active_runs"'
    which = f"for {period.astimezone(zone).isoformat()}" if period else f"up to {limit.isoformat()}"
    words = f'waits for workflow "{name}" to succeed {which}; {status}'
    return NotYet(now + RECHECK, words, target["id"], period)


async def with_all_siblings(
    step: Step, locked: LockedRun, job: WaitJob, name: str, succeeded: list[Row]
) -> Output | str:
    """The first of these runs whose siblings have succeeded too, or else what the first lacks."""
    tops = await top_runs(step.db, [run["id"] for run in succeeded if run["parent_run_id"]])
    siblings = SiblingRuns(step.db, step.versions, locked.row["workspace_id"], name)
    lacking: dict[UUID, str] = {}
    for run in succeeded:
        if (top := tops.get(run["id"])) in lacking:
            continue
        if not top or not (missing := await siblings.missing(top, (locked.id, job.name))):
            return Output(value=str(run["id"]))
        lacking[top] = min(missing, key=lambda part: part.is_open).words
    return next(iter(lacking.values()))


async def needs_this_one(step: Step, locked: LockedRun, name: str) -> bool:
    """Whether that workflow is this run's, or waits for it or runs it, however indirectly."""
    seen: set[str] = set()
    names = {name}
    while names and locked.run.plan.workflow.name not in names:
        seen |= names
        found = await step.versions.newest(step.db, locked.row["workspace_id"], Workflow, names)
        names = mentions(*found.values()).workflows - seen
    return bool(names)
