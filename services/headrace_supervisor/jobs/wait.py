"""`wait` jobs, which hold no slot: for a time, a file, or the period of a workflow or table."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import func, select, update

from headrace.broker.messages import Outcome
from headrace.definitions.fields import Language
from headrace.definitions.file_patterns import is_pattern, pattern_fault
from headrace.definitions.jobs.wait import WaitJob
from headrace.definitions.kinds.file import REMOTE
from headrace.definitions.problems import quoted
from headrace.definitions.template_fields import templates_in
from headrace.results.models import Output
from headrace.runs.events import Verdict
from headrace.runs.states import Failure, State
from headrace.schedules.errors import ScheduleError
from headrace.schedules.wait_times import wait_until
from headrace.store.db.query import Query, Row, given
from headrace.store.files import ANY_FILE, IS_THERE, stored_name
from headrace.store.launch.targets import NothingToRun
from headrace.store.tables import (
    NOW,
    attempts,
)
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace_supervisor.jobs.file_waits import find_on_server, find_uploaded
from headrace_supervisor.jobs.run_waits import for_workflow
from headrace_supervisor.jobs.table_waits import for_table
from headrace_supervisor.jobs.unmet_wait import NotYet
from headrace_supervisor.state.job_conditions import check_result, render_key, rendered_key
from headrace_supervisor.state.step import LockedRun, Step
from headrace_supervisor.templates.scopes import FACTS, Scopes

RECHECK = timedelta(seconds=15)  # a fallback: a run's end or an upload wakes the attempt
SECOND_LOOK = timedelta(seconds=1)  # what comes during the first cannot wake the attempt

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
        awaits_job=given("other_job", attempts.c.awaits_job),
        awaits_table=given("table", attempts.c.awaits_table),
        awaits_file=given("file", attempts.c.awaits_file),
        note=given("words", attempts.c.note),
    )
)


async def check_wait(step: Step, attempt: Row, scopes: Scopes) -> None:
    """End the attempt if what it waits for has come. Otherwise set its timer to check again."""
    locked = step.runs[attempt["run_id"]]
    job, now = locked.run.plan.job(attempt["job"], WaitJob), await CLOCK.value(step.db)
    try:
        if job.workflow:
            found = await for_workflow(step, locked, job, job.workflow, now)
        elif job.table is not None:
            table = await rendered_table(step, locked, job, attempt["item"], scopes)
            found = await for_table(step, locked, job, table)
        elif job.file is not None:
            found = await for_file(step, locked, job, attempt, scopes, now)
        else:
            found = await for_time(step, locked, job, attempt["item"], scopes, now)
    except (NothingToRun, ScheduleError, TemplateError) as error:
        step.end_attempt(attempt, Verdict(State.FAILED, Failure.ERROR, str(error), final=True))
        return
    if isinstance(found, NotYet):
        pause = RECHECK if found.words == attempt["note"] else SECOND_LOOK
        values = found._replace(until=found.until or now + pause)._asdict()
        await SLEEP.run(step.db, attempt=attempt["id"], **values)
        step.loops_to_wake.add("timers")
    else:
        outcome = Outcome(attempt=attempt["id"], result="succeeded", output=found)
        if verdict := await check_result(step, locked, attempt, outcome, scopes):
            step.end_attempt(attempt, verdict, found)


async def for_time(
    step: Step, locked: LockedRun, job: WaitJob, item: int, scopes: Scopes, now: datetime
) -> NotYet | Output:
    plan, facts = locked.run.plan, await FACTS.one(step.db, run=locked.id)
    scope, _ = await scopes.for_job(
        step.db, facts, plan, job.name, item, templates_in(job, "until")
    )
    text = await rendered_key(
        "until", lambda: Renderer(scope).shown(job.until or "", Language.TEXT)
    )
    moment = render_key("until", lambda: wait_until(text, scope.plan_time, plan.timezone))
    shown = moment.astimezone(ZoneInfo(plan.timezone)).isoformat()
    return Output(value=shown) if moment <= now else NotYet(f"waits until {shown}", moment)


async def rendered_table(
    step: Step, locked: LockedRun, job: WaitJob, item: int, scopes: Scopes
) -> str:
    plan, facts = locked.run.plan, await FACTS.one(step.db, run=locked.id)
    templates = templates_in(job, "table")
    scope, _ = await scopes.for_job(step.db, facts, plan, job.name, item, templates)
    renderer = Renderer(scope)
    table = await rendered_key("table", lambda: renderer.render(job.table or "", Language.TEXT))
    if renderer.hidden:
        raise TemplateError("`table`: it is shown to all, so it cannot hold a masked value")
    return table


async def for_file(
    step: Step, locked: LockedRun, job: WaitJob, attempt: Row, scopes: Scopes, now: datetime
) -> NotYet | Output:
    """Return the file's name, or a pattern's files. None is read, so no version is pinned."""
    plan, facts, item = locked.run.plan, await FACTS.one(step.db, run=locked.id), attempt["item"]
    scope, _ = await scopes.for_job(step.db, facts, plan, job.name, item, templates_in(job, "file"))
    renderer = Renderer(scope)
    name = await rendered_key("file", lambda: renderer.render(job.file or "", Language.PATTERN))
    if renderer.hidden:
        raise TemplateError("`file`: it is shown to all, so it cannot hold a masked value")
    if fault := pattern_fault(name):
        raise TemplateError(f"`file`: {quoted(name)} {fault}")
    if name.startswith(REMOTE):
        found = await find_on_server(step.db, locked, attempt, name, now)
        return found if isinstance(found, Output) else NotYet(found, now + RECHECK)
    if is_pattern(name):
        found = await find_uploaded(step.db, locked.row["workspace_id"], name)
        return found if isinstance(found, Output) else NotYet(found, file=ANY_FILE)
    name = await stored_name(step.db, locked.row["workspace_id"], name)
    if await IS_THERE.value(step.db, workspace=locked.row["workspace_id"], asked=name):
        return Output(value=name)
    return NotYet(f'waits for the file "{name}" to be uploaded', file=name)
