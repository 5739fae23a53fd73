"""Renders the keys that control whether and how a job runs: `if`, `for_each`, `pool`, `fail_if`."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import structlog
from asyncpg import PostgresError
from pydantic import JsonValue
from sqlalchemy import func, update

from headrace.broker.messages import Outcome
from headrace.checks.jobs.load_items import (
    ADVICE,
    child_clash,
    item_clash,
    same_target,
    target_templates,
)
from headrace.definitions.fields import Language, valid_name
from headrace.definitions.jobs.job import Job
from headrace.definitions.jobs.load import LoadJob, deletes_rows
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.template_fields import templates_in
from headrace.results.models import Table
from headrace.runs.events import Prepared, Verdict
from headrace.runs.run import WHOLE
from headrace.runs.states import Failure, State
from headrace.service.long_work import hurried, without_stalling
from headrace.store.db.query import Query, Row, given
from headrace.store.runs.logs_and_tables import TABLE_OF
from headrace.store.tables import NOW, runs
from headrace.templates.conversion_cache import ConversionCache
from headrace.templates.limits import BRIEF_WORK, SCANNING_COST, TakesLong, briefly
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Loop, Scope, Upstream
from headrace_supervisor.state.pending_outcomes import put_off_outcome
from headrace_supervisor.state.step import LockedRun, LongRendering, Step
from headrace_supervisor.templates.scopes import FACTS, Scopes, Templates, require_permission

T = TypeVar("T")

PUT_IN_LINE = Query(
    update(runs)
    .where(runs.c.id == given("run", runs.c.id))
    .values(expands_at=func.coalesce(runs.c.expands_at, NOW))
)

log = structlog.get_logger()


def render_key(key: str, render: Callable[[], T]) -> T:
    """Call `render`, and put the name of the job's key in front of its error."""
    try:
        return render()
    except (TemplateError, ValueError) as error:
        raise TemplateError(f"`{key}`: {error}") from None


async def rendered_key(key: str, render: Callable[[], T]) -> T:
    return await without_stalling(partial(render_key, key, render))


async def put_off(step: Step, locked: LockedRun, long: LongRendering | None) -> None:
    await PUT_IN_LINE.run(step.db, run=locked.id)
    step.put_off[locked.id] = long
    step.loops_to_wake.add("expansion")


def are_short(templates: Templates) -> bool:
    return sum(len(text) for text, _ in templates) * SCANNING_COST <= BRIEF_WORK


async def prepare_job(step: Step, locked: LockedRun, name: str, scopes: Scopes) -> Prepared | None:
    """Render a job's `if`, `for_each` and `pool`, once its upstream jobs have ended.

    Returns None if it has put that off, since it is slow or the step has no room for its items.
    """
    db, job = step.db, locked.run.plan.jobs[name]
    if locked.id in step.put_off and not (step.rendered and step.rendered.job is job):
        return None
    facts = await FACTS.one(db, run=locked.id)
    try:
        found = await rendered_in_step(step, locked, job, facts, scopes)
        if not isinstance(found, Prepared):
            await put_off(step, locked, found)
            return None
        if found.error is not None:
            return found
        step.room_for_items = max(step.room_for_items - len(found.items or ()), 0)
        if found.wanted and job.has_runner:  # or it waits for ever for an executor
            require_permission(facts, [("pool", found.pool)])
        if job.child_workflow and len(found.items or ()) > 1:
            children = await step.versions.newest(
                db, facts["workspace_id"], Workflow, [job.child_workflow]
            )
            if clash := next((child_clash(job, child) for child in children.values()), None):
                raise TemplateError(f'cannot start workflow "{job.child_workflow}": {clash}')
        return found
    except PostgresError:
        raise
    except Exception as error:
        return Prepared(name, error=error_message(error))


async def rendered_in_step(
    step: Step, locked: LockedRun, job: Job, facts: Row, scopes: Scopes
) -> Prepared | LongRendering | None:
    templates = list(templates_in(job, "if", "for_each", "pool"))
    if deletes_rows(job) and job.for_each is not None:
        templates += target_templates(job)
    is_short = are_short(templates)
    if not (is_short or step.is_expansion):
        return None
    try:
        with hurried(not step.is_expansion):
            scope, _ = await scopes.for_job(
                step.db, facts, locked.run.plan, job.name, WHOLE, templates
            )
    except TakesLong:
        return None
    done = step.rendered
    if done and isinstance(done.result, Prepared) and done.holds_for(job, scope):
        return done.result
    with suppress(TakesLong):
        render = partial(render_conditions, job, scope, step.room_for_items)
        if is_short and (found := briefly(render)):
            return found
    return LongRendering(job, scope) if step.is_expansion else None


def render_at_length(long: LongRendering) -> Prepared | Verdict | None:
    try:
        return (judge if long.attempt else render_conditions)(long.job, long.scope)
    except Exception as error:
        message = error_message(error)
        return unjudged(message) if long.attempt else Prepared(long.job.name, error=message)


def error_message(error: Exception) -> str:
    """A template's error in full. Any other may quote a secret, so only its type is given."""
    if isinstance(error, TemplateError):
        return str(error)
    log.exception("cannot put a job together")
    return f"Headrace could not prepare it ({type(error).__name__}); the supervisor's log says why"


def render_conditions(job: Job, scope: Scope, most_items: int | None = None) -> Prepared | None:
    renderer, condition, source = Renderer(scope), job.if_, job.for_each
    if condition is not None and not render_key("if", lambda: renderer.condition(condition)):
        return Prepared(job.name, wanted=False)
    pool = render_key("pool", lambda: valid_name(renderer.shown(job.pool, Language.NAME)))
    if source is None:
        return Prepared(job.name, pool=pool)
    listed = render_key("for_each", lambda: renderer.items(source))
    assert isinstance(listed.data, list)
    if most_items is not None and len(listed.data) > most_items:
        return None
    if deletes_rows(job):
        check_targets(job, scope, listed.data)
    items = [json.dumps(value) for value in listed.data]
    return Prepared(job.name, pool=pool, items=items, outside=listed.outside)


def check_targets(job: LoadJob, scope: Scope, items: list[JsonValue]) -> None:
    """Refuse items that would delete each other's rows.

    `apply` checks this too, but a list may be known only now, and a stored version may be older
    than that check.
    """
    if clash := item_clash(job, scope.variable_format):
        raise TemplateError(f"the job {clash[1]}. {clash[2]}")
    firsts: dict[tuple[str, ...], int] = {}
    templates, cache = target_templates(job), ConversionCache()
    for index, item in enumerate(items):
        loop = Loop.model_construct(item=item, index=index, outside=False, items=items)
        renderer = Renderer(scope.model_copy(update={"loop": loop, "conversion_cache": cache}))
        try:
            target = tuple(renderer.render(*template) for template in templates)
        except TemplateError:
            continue  # that item fails by itself
        if items[first := firsts.setdefault(target, index)] != item:
            raise TemplateError(f"the job {same_target(first, index)}. {ADVICE}")


async def check_result(
    step: Step, locked: LockedRun, attempt: Row, outcome: Outcome, scopes: Scopes
) -> Verdict | None:
    """The verdict on an attempt that succeeded, once its `fail_if` has seen the result.

    Returns None if that is slow. It has then put off the outcome, and the attempt must not end.
    """
    found = await judged_in_step(step, locked, attempt, outcome, scopes)
    if isinstance(found, Verdict):
        return found
    await put_off_outcome(step, attempt["id"], outcome.model_copy(update={"logs": []}))
    await put_off(step, locked, found)
    return None


async def judged_in_step(
    step: Step, locked: LockedRun, attempt: Row, outcome: Outcome, scopes: Scopes
) -> Verdict | LongRendering | None:
    db, plan, name = step.db, locked.run.plan, attempt["job"]
    job = plan.jobs[name]
    if job.fail_if is None:
        return Verdict(State.SUCCEEDED)
    templates = [(job.fail_if, Language.CONDITION)]
    is_short = are_short(templates)
    if not step.is_expansion and not is_short:
        return None
    facts = await FACTS.one(db, run=locked.id)
    try:
        with hurried(not step.is_expansion):
            scope, wanted = await scopes.for_job(db, facts, plan, name, attempt["item"], templates)
    except TakesLong:
        return None
    except TemplateError as error:
        return unjudged(str(error))
    own = scope.jobs[name] = Upstream(
        state=State.SUCCEEDED, output=outcome.output, table=outcome.table
    )
    reads_rows = wanted.any_table or name in wanted.tables
    if reads_rows and (uploaded := await TABLE_OF.value(db, attempt=attempt["id"])):
        own.table = Table.model_validate_json(uploaded)
    done = step.rendered
    if done and isinstance(done.result, Verdict) and done.holds_for(job, scope, attempt["id"]):
        return done.result
    with suppress(TakesLong):
        if is_short:
            return briefly(partial(judge, job, scope))
    return LongRendering(job, scope, attempt["id"]) if step.is_expansion else None


def judge(job: Job, scope: Scope) -> Verdict:
    """The scope holds the job's own result."""
    condition, output = job.fail_if or "", scope.jobs[job.name].output
    try:
        if not render_key("fail_if", lambda: Renderer(scope).condition(condition)):
            return Verdict(State.SUCCEEDED)
    except TemplateError as error:
        return unjudged(str(error))
    returned = json.dumps(output and output.value, ensure_ascii=False)[:200]
    message = f"its check failed: `fail_if: {condition}` is true (it returned {returned})"
    return Verdict(State.FAILED, Failure.CHECK, message, final=True)


def unjudged(error: str) -> Verdict:
    return Verdict(State.FAILED, Failure.ERROR, error, final=True)
