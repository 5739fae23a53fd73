"""`workflow` jobs. Parent and child speak through commands, so that no step locks both."""

from sqlalchemy import update

from headrace.definitions.jobs.workflow import WorkflowJob
from headrace.runs.events import ChildEnded, Verdict
from headrace.runs.run import Record
from headrace.runs.states import Failure, State
from headrace.store.commands import send_command
from headrace.store.launching import BadInput, Launch, Launcher, NothingToRun
from headrace.store.query import Db, Query, Row, given
from headrace.store.tables import NOW, attempts
from headrace.templates.pieces import TemplateError
from headrace.templates.rendering import Renderer
from headrace.templates.scope import Given, Scope
from headrace_supervisor.questions import answer, templates_in
from headrace_supervisor.scopes import FACTS, Scopes
from headrace_supervisor.step import Held, Step

DEEPEST = 20

START = Query(
    update(attempts)
    .where(
        *(
            column == given(f"its_{column.name}", column)
            for column in attempts.c["run_id", "job", "item", "number"]
        )
    )
    .values(state=State.RUNNING, started_at=NOW, due_at=NOW + attempts.c.timeout)
    .returning(*attempts.c["id", "run_id", "job", "item", "number"])
)
ADOPT = Query(
    update(attempts)
    .where(attempts.c.id == given("attempt", attempts.c.id))
    .values(child_run_id=given("child", attempts.c.child_run_id))
)


async def start_child(
    step: Step, held: Held, record: Record, scopes: Scopes, launcher: Launcher
) -> None:
    db, plan = step.db, held.run.plan
    job = plan.jobs[record.job]
    assert isinstance(job, WorkflowJob)
    attempt = await START.one(
        db, its_run_id=held.id, its_job=job.name, its_item=record.item, its_number=record.attempts
    )
    facts, templates = await FACTS.one(db, run=held.id), templates_in(job, "params")
    scope, _ = await scopes.for_job(db, facts, plan, job.name, record.item, templates)
    try:
        if held.row["depth"] >= DEEPEST:
            raise NothingToRun(f"workflows run each other more than {DEEPEST} deep")
        launch = Launch(
            workspace=held.row["workspace_id"],
            name=job.workflow,
            cause="workflow",
            by=held.row["created_by"],
            input={name: passed_on(scope, name, text) for name, text in job.params.items()},
            plan_time=held.row["plan_time"],
            parent_run=held.id,
            parent_attempt=attempt["id"],
            depth=held.row["depth"] + 1,
        )
        child = await launcher.launch(db, launch)
    except (BadInput, NothingToRun, TemplateError) as error:
        message = f'cannot start workflow "{job.workflow}": {error}'
        step.end_attempt(attempt, Verdict(State.FAILED, Failure.ERROR, message, final=True))
    else:
        await ADOPT.run(db, attempt=attempt["id"], child=child["id"])


def passed_on(scope: Scope, name: str, template: str) -> Given:
    value = answer(f"params.{name}", lambda: Renderer(scope).value(template, in_parameter=True))
    return Given(text=value.text, outside=value.outside, masked=value.masked)


async def tell_parent(db: Db, run: Row, state: State, reason: str | None) -> None:
    if run["parent_run_id"]:
        news = ChildEnded(
            attempt=run["parent_attempt_id"], run=str(run["id"]), state=state, reason=reason
        )
        await send_command(db, run["parent_run_id"], news)
