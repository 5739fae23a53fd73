"""Lists the approvals that wait for a decision."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import ColumnElement, select

from headrace.access.roles import Role
from headrace.runs.approvals import Question
from headrace.runs.run import WHOLE
from headrace.store.db.query import Query, Row
from headrace.store.tables import attempt_awaits_decision, attempts, runs
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, IdCursor, Limit, Page, new_router, page_of
from headrace_api.permissions.approvers import may_decide, why_may_not_decide
from headrace_api.permissions.route_roles import needs
from headrace_api.runs.time_zones import zones_of_runs
from headrace_api.runs.views import find_run, run_id_of

router = new_router("runs")


class WaitingApproval(BaseModel, use_attribute_docstrings=True):
    id: int
    run: UUID
    workflow: str
    draft: bool
    plan_time: datetime
    timezone: str
    job: str
    item: int | None
    attempt: int
    question: Question
    asked_at: datetime
    expires_at: datetime | None
    refusal: str | None
    """Why you may not decide it. Null if you may."""


@router.get("/approvals")
@needs(Role.VIEWER)
async def list_approvals(
    caller: TheCaller, mine: bool = False, limit: Limit = PAGE, cursor: IdCursor = None
) -> Page[WaitingApproval]:
    """Those that wait, oldest first. With `mine`, only those that you may decide."""
    return await waiting(caller, limit, cursor, *[may_decide(caller.who)] * mine)


@router.get("/runs/{run}/approvals")
@needs(Role.VIEWER, for_one_workflow=True)
async def list_approvals_of_run(
    caller: TheCaller,
    run: str,
    job: str | None = None,
    limit: Limit = PAGE,
    cursor: IdCursor = None,
) -> Page[WaitingApproval]:
    """Those that it waits for, oldest first. Without `job`, also those in its sub-workflows."""
    async with caller.database.connection() as db:
        row = await find_run(db, caller.workspace, run_id_of(run))
    if job:
        return await waiting(caller, limit, cursor, runs.c.id == row["id"], attempts.c.job == job)
    if caller.who.workflow:  # such a token does not see the runs that its own have started
        return await waiting(caller, limit, cursor, runs.c.id == row["id"])
    family = select(runs.c.id).where(runs.c.id == row["id"]).cte("family", recursive=True)
    parent = attempts.alias("parent")
    family = family.union_all(
        select(parent.c.child_run_id).where(
            parent.c.run_id == family.c.id,
            parent.c.child_run_id.is_not(None),
            parent.c.ended_at.is_(None),
        )
    )
    return await waiting(caller, limit, cursor, runs.c.id.in_(select(family)))


async def waiting(
    caller: Caller, limit: int, cursor: int | None, *where: ColumnElement[bool]
) -> Page[WaitingApproval]:
    found = (
        select(
            attempts.c.id.label("attempt_id"),
            *attempts.c["job", "item", "number", "question", "started_at"],
            *runs.c["id", "workflow", "version", "version_id", "pins", "plan_time"],
            (attempts.c.started_at + attempts.c.timeout).label("expires_at"),
            may_decide(caller.who).label("may_decide"),
        )
        .join_from(attempts, runs)
        .where(attempts.c.workspace_id == caller.workspace, attempt_awaits_decision, *where)
        .where(attempts.c.id > (cursor or 0))
    )
    async with caller.database.connection() as db:
        rows = await Query(found.order_by(attempts.c.id).limit(limit + 1)).all(db)
        zones = await zones_of_runs(db, caller.services.versions, rows)
    items = [view_of(caller, row, zones[row["id"]]) for row in rows]
    return page_of(items, limit, lambda each: each.id)


def view_of(caller: Caller, row: Row, zone: str) -> WaitingApproval:
    question = Question.model_validate_json(row["question"])
    fields: dict[str, Any] = {
        "id": row["attempt_id"],
        "run": row["id"],
        "timezone": zone,
        "draft": row["version"] is None,
        "item": None if row["item"] == WHOLE else row["item"],
        "attempt": row["number"],
        "question": question,
        "asked_at": row["started_at"],
        "refusal": None if row["may_decide"] else why_may_not_decide(caller.who, question),
    }
    return WaitingApproval.model_validate(dict(row.items()) | fields)
