"""`approval` jobs: records the question, alerts the approvers, and applies their decision."""

from zoneinfo import ZoneInfo

from sqlalchemy import exists, select, update

from headrace.broker.messages import Outcome
from headrace.definitions.fields import Language, format_duration
from headrace.definitions.jobs.approval import ApprovalJob
from headrace.definitions.template_fields import templates_in
from headrace.results.models import Output
from headrace.runs.approvals import Decision, Question, ShownTable, deciders, verdict_on_decision
from headrace.runs.events import Decided, Refused, Verdict
from headrace.runs.plan import Plan
from headrace.runs.run import WHOLE
from headrace.runs.states import Failure, State
from headrace.store.alerts import AlertContent, notifiers_for, raise_alert_to
from headrace.store.db.query import Query, Row, given, storable
from headrace.store.tables import attempt_awaits_decision, attempts, results
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace_supervisor.state.job_conditions import check_result, rendered_key
from headrace_supervisor.state.step import LockedRun, Step
from headrace_supervisor.templates.scopes import FACTS, Scopes

LONGEST_TEXT = 10_000

_this = attempts.c.id == given("attempt", attempts.c.id)
_of_job = (
    attempts.c.run_id == given("run", attempts.c.run_id),
    attempts.c.job == given("name", attempts.c.job),
)
ASK = Query(
    update(attempts)
    .where(_this)
    .values(question=given("asked", attempts.c.question), note=given("words", attempts.c.note))
)
IS_ASKING = Query(select(exists().where(*_of_job, attempt_awaits_decision)))
HAS_TABLE = Query(
    select(results.c.attempt_id)
    .join_from(attempts, results)
    .where(*_of_job, attempts.c.item == WHOLE, attempts.c.number == given("n", attempts.c.number))
)
ATTEMPT = Query(select(attempts).where(_this))


async def ask_approval(step: Step, attempt: Row, scopes: Scopes) -> None:
    locked = step.runs[attempt["run_id"]]
    job = locked.run.plan.job(attempt["job"], ApprovalJob)
    try:
        text = await rendered_text(step, locked, job, attempt["item"], scopes)
    except TemplateError as error:
        step.end_attempt(attempt, Verdict(State.FAILED, Failure.ERROR, str(error), final=True))
        return
    question = Question(
        text=text,
        table=await table_of(step, locked, job.table) if job.table else None,
        approvers=job.approvers or [],
        role=job.deciding_role,
    )
    # A draft is tried by someone who is watching it, and items that wait together alert once.
    if locked.is_real and not await IS_ASKING.value(step.db, run=locked.id, name=job.name):
        await alert_approvers(step, locked, job, question)
    words = f"waits for approval by {deciders(question.approvers, question.role)}"
    await ASK.run(step.db, attempt=attempt["id"], asked=question.model_dump_json(), words=words)


async def rendered_text(
    step: Step, locked: LockedRun, job: ApprovalJob, item: int, scopes: Scopes
) -> str:
    plan, facts = locked.run.plan, await FACTS.one(step.db, run=locked.id)
    scope, _ = await scopes.for_job(step.db, facts, plan, job.name, item, templates_in(job, "text"))
    text = await rendered_key(
        "text", lambda: Renderer(scope).shown(job.text, Language.TEXT).strip()
    )
    if len(text) > LONGEST_TEXT:
        text = f"{text[:LONGEST_TEXT]}\n[cut short: {len(text) - LONGEST_TEXT:,} more characters]"
    return storable(text) or ""


async def table_of(step: Step, locked: LockedRun, name: str) -> ShownTable:
    record = locked.run.get(name)
    found = record.tries and await HAS_TABLE.value(
        step.db, run=locked.id, name=name, n=record.attempts
    )
    return ShownTable(job=name, attempt=record.attempts if found else None)


def audience(plan: Plan, job: ApprovalJob) -> list[str]:
    """The notifiers to alert. Those for failures are the fallback, so no run waits unseen."""
    if job.notify is not None:
        return sorted(set(job.notify))
    rules = plan.workflow, plan.workspace
    return notifiers_for(*rules, "approval") or notifiers_for(*rules, "failed")


async def alert_approvers(
    step: Step, locked: LockedRun, job: ApprovalJob, question: Question
) -> None:
    plan, items = locked.run.plan, locked.run.get(job.name).items
    who = deciders(question.approvers, question.role)
    lead = f'Job "{job.name}" waits for {who} to approve or reject it.'
    if items and items > 1:
        lead += f" Each of its {items:,} items needs a decision."
    if timeout := plan.timeout(job.name):
        lead += f" It fails after {format_duration(timeout)}."
    plan_time = locked.row["plan_time"].astimezone(ZoneInfo(plan.timezone)).isoformat()
    text = "\n\n".join(filter(None, (lead, question.text, f"Plan time: {plan_time}")))
    content = AlertContent("approval", "waits for approval", text, locked.id)
    workspace, workflow = locked.row["workspace_id"], plan.workflow.name
    if await raise_alert_to(step.db, workspace, workflow, audience(plan, job), content):
        step.loops_to_wake.add("alerts")


async def carry_out_decision(
    step: Step, locked: LockedRun, command: Decided, scopes: Scopes
) -> None:
    attempt = await ATTEMPT.one(step.db, attempt=command.attempt)
    if attempt["ended_at"]:
        raise Refused("the run was cancelled before the decision could be carried out")
    made = Decision.model_validate_json(attempt["decision"])
    verdict, output = verdict_on_decision(made), Output(value=made.model_dump(mode="json"))
    if verdict.state is State.SUCCEEDED:
        outcome = Outcome(attempt=attempt["id"], result="succeeded", output=output)
        if not (judged := await check_result(step, locked, attempt, outcome, scopes)):
            return
        verdict = judged
    step.end_attempt(attempt, verdict, output)
