"""Approve and reject. The api records the one decision, and a supervisor carries it out."""

from http import HTTPStatus
from uuid import UUID

from fastapi import Response
from pydantic import Field
from sqlalchemy import exists, func, null, select, update

from headrace.access.roles import Role
from headrace.definitions.fields import Model
from headrace.runs.approvals import Choice, Decision, Question
from headrace.runs.events import Decided
from headrace.runs.plan import Plan
from headrace.runs.run import WHOLE
from headrace.runs.states import State
from headrace.store.db.query import Db, Query, Row, given, storable
from headrace.store.runs.commands import send_commands
from headrace.store.tables import NOW, attempts, jobs
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.approvers import may_decide, why_may_not_decide
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import conflict, forbidden, not_found
from headrace_api.runs.attempt_lookup import require_item_if_for_each
from headrace_api.runs.commands import RECORDED
from headrace_api.runs.open_commands import SUPERVISOR_TIMEOUT
from headrace_api.runs.read import current_view
from headrace_api.runs.views import RunView, find_run, run_id_of

router = new_router("runs")

_this = attempts.c.id == given("attempt", attempts.c.id)
# Without a timer, a decision that came in time stands however long the supervisor is away.
RECORD = Query(
    update(attempts)
    .where(_this)
    .values(
        decision=given("made", attempts.c.decision),
        note=given("words", attempts.c.note),
        due_at=null(),
    )
)
END = Query(select(*attempts.c["ended_at", "output"]).where(_this))


class DecisionRequest(Model):
    comment: str | None = Field(default=None, max_length=1000)
    attempt: int | None = Field(default=None, ge=1, lt=2**31)
    """The one that you have seen. It is required if a rerun has left that in doubt."""
    item: int | None = Field(default=None, ge=0, lt=2**31)
    """For a `for_each` job, counting from 0."""


@router.post("/runs/{run}/jobs/{job}/approve", responses=RECORDED)
@needs(Role.VIEWER, "run.approve")
async def approve_job(
    caller: TheCaller, run: str, job: str, response: Response, body: DecisionRequest | None = None
) -> RunView:
    """For those whom the job names. A repeat by the same person changes nothing."""
    return await decide(caller, run_id_of(run), job, "approved", body, response)


@router.post("/runs/{run}/jobs/{job}/reject", responses=RECORDED)
@needs(Role.VIEWER, "run.reject")
async def reject_job(
    caller: TheCaller, run: str, job: str, response: Response, body: DecisionRequest | None = None
) -> RunView:
    """For those whom the job names. It fails, with no retry."""
    return await decide(caller, run_id_of(run), job, "rejected", body, response)


async def decide(
    caller: Caller,
    run_id: UUID,
    job: str,
    choice: Choice,
    body: DecisionRequest | None,
    response: Response,
) -> RunView:
    body = body or DecisionRequest()
    async with caller.change() as db:
        plan = await require_approval(db, caller, run_id, job, body.item)
        attempt = await lock_attempt(db, caller, run_id, job, body)
        if is_repeat(caller, attempt, choice):
            caller.entry.action = None
        else:
            require_open(caller, attempt)
            if not body.attempt:
                await require_no_doubt(db, caller, attempt, choice, plan.approvals[job].before)
            await record(db, caller, attempt, choice, body)

    async def is_done() -> bool:
        async with caller.database.connection() as db:
            ended_at, output = await END.one(db, attempt=attempt["id"])
        if ended_at and not output:
            raise conflict("the run was stopped before your decision could be carried out")
        return ended_at is not None

    if not await caller.services.waiters.until(run_id, SUPERVISOR_TIMEOUT, is_done):
        response.status_code = HTTPStatus.ACCEPTED
    return await current_view(caller, run_id)


async def require_approval(
    db: Db, caller: Caller, run_id: UUID, name: str, item: int | None
) -> Plan:
    run = await find_run(db, caller.workspace, run_id)
    plan = await caller.services.versions.plan(db, run["version_id"], run["pins"])
    if not (job := plan.jobs.get(name)):
        raise not_found(f'job "{name}" in this run')
    if name not in plan.approvals:
        raise conflict(f'job "{name}" is a {job.type} job, not an approval')
    require_item_if_for_each(job, item)
    return plan


async def lock_attempt(
    db: Db, caller: Caller, run_id: UUID, job: str, body: DecisionRequest
) -> Row:
    """Under its lock one of two decisions comes first, as does a decision or a timeout."""
    key = {"run_id": run_id, "job": job, "item": WHOLE if body.item is None else body.item}
    found = (
        select(
            *attempts.c["id", "run_id", "job", "item", "number", "tries", "state", "ended_at"],
            *attempts.c["question", "decision"],
            NOW.label("now"),
            (attempts.c.started_at + attempts.c.timeout).label("deadline"),
            ((attempts.c.number < jobs.c.attempts) | (jobs.c.tries == 0)).label("superseded"),
            may_decide(caller.who).label("may_decide"),
        )
        .where(*(table.c[name] == key[name] for name in key for table in (attempts, jobs)))
        .where(attempts.c.number == func.coalesce(body.attempt, jobs.c.attempts))
        .with_for_update(of=attempts, key_share=True)
    )
    attempt = await Query(found).first(db)
    if not attempt and body.attempt:
        raise not_found(f'attempt {body.attempt} of job "{job}"')
    if not attempt or not attempt["question"]:
        raise conflict(f'job "{job}" has not asked for a decision')
    if not attempt["may_decide"]:
        raise forbidden(
            why_may_not_decide(caller.who, Question.model_validate_json(attempt["question"]))
        )
    if attempt["superseded"] and not body.attempt:
        raise conflict(f'job "{job}" has been rerun, and has not asked again yet')
    return attempt


def is_repeat(caller: Caller, attempt: Row, choice: Choice) -> bool:
    made = attempt["decision"] and Decision.model_validate_json(attempt["decision"])
    return bool(made) and (made.by, made.decision) == (caller.identity, choice)


def require_open(caller: Caller, attempt: Row) -> None:
    subject, number = f'job "{attempt["job"]}"', attempt["number"]
    if attempt["superseded"]:
        raise conflict(f"attempt {number} of {subject} is over. Look at what the job asks now")
    if attempt["decision"]:
        made = Decision.model_validate_json(attempt["decision"])
        who = "you" if made.by == caller.identity else made.by
        raise conflict(f"{subject} has already been {made.decision} by {who}")
    if attempt["state"] == State.CANCELLED:
        raise conflict(f"{subject} has been cancelled. A rerun asks again")
    if attempt["ended_at"] or (attempt["deadline"] and attempt["deadline"] <= attempt["now"]):
        raise conflict(f"{subject} has stopped waiting for a decision. A rerun asks again")


async def require_no_doubt(
    db: Db, caller: Caller, attempt: Row, choice: Choice, upstream: set[str]
) -> None:
    """An answer to a question from before a rerun must not settle another question."""
    number, other = attempt["number"], attempts.alias("other")
    has_run_since = exists().where(
        other.c.run_id == attempts.c.run_id,
        other.c.job == func.any(sorted(upstream)),
        other.c.id > attempts.c.id,
    )
    earlier = select(*attempts.c["question", "decision"], has_run_since).where(
        *(attempts.c[key] == attempt[key] for key in ("run_id", "job", "item")),
        attempts.c.number <= number - attempt["tries"],
        attempts.c.question.is_not(None),
    )
    for question, decision, is_outdated in await Query(earlier).all(db):
        made = decision and Decision.model_validate_json(decision)
        if made and (made.by, made.decision, choice) == (caller.identity, "rejected", "approved"):
            continue  # the caller has answered that one, and otherwise
        # To give an approval twice would run the jobs after it twice.
        if is_outdated or question != attempt["question"] or (made and made.decision == "approved"):
            raise conflict(
                f'job "{attempt["job"]}" has been rerun, so you may have seen an earlier question. '
                f"Look at it, and then decide for attempt {number} (--attempt {number})"
            )


async def record(
    db: Db, caller: Caller, attempt: Row, choice: Choice, body: DecisionRequest
) -> None:
    comment = storable((body.comment or "").strip()) or None
    made = Decision(decision=choice, by=caller.identity, at=attempt["now"], comment=comment)
    words = f"{choice} by {made.by}, which a supervisor is yet to carry out"
    await RECORD.run(db, attempt=attempt["id"], made=made.model_dump_json(), words=words)
    await send_commands(db, [attempt["run_id"]], Decided(attempt=attempt["id"]))
    detail = {"attempt": attempt["number"], "item": body.item, "comment": comment}
    caller.entry.detail = {key: value for key, value in detail.items() if value is not None}
