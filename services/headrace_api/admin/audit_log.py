"""Reads the audit log: who changed what, who signed in, and who was refused."""

import json
from datetime import datetime
from typing import Annotated, Any

import fastapi
from pydantic import AwareDatetime, BaseModel
from sqlalchemy import ColumnElement, Text, cast, func, select

from headrace.access.roles import Role
from headrace.store.db.database import Database
from headrace.store.db.query import Query
from headrace.store.tables import audit
from headrace_api.http.context import TheCaller, TheGlobalCaller
from headrace_api.http.routing import PAGE, IdCursor, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains, json_contains
from headrace_api.permissions.route_roles import Who, needs

router = new_router("audit")


class EntryView(BaseModel, use_attribute_docstrings=True):
    id: int
    at: datetime
    workspace: str | None
    identity: str | None
    """None for a stranger."""
    token: int | None
    address: str | None
    action: str
    target: str
    """Its path in the API, below the workspace if there is one."""
    refused: bool
    detail: dict[str, Any]


class Filter(BaseModel, use_attribute_docstrings=True):
    search: Search | None = None
    """Each of its words is, in any case, a part of the identity, action, target or detail.
    In the installation's log, it may also be a part of the workspace."""
    identity: str | None = None
    action: str | None = None
    """It begins so: `run.` finds `run.start` and `run.cancel`."""
    target: str | None = None
    """It begins so."""
    refused: bool | None = None
    since: AwareDatetime | None = None
    limit: Limit = PAGE
    cursor: IdCursor = None


TheFilter = Annotated[Filter, fastapi.Query()]


@router.get("/workspaces/{workspace}/audit")
@needs(Role.ADMIN)
async def list_audit_of_workspace(caller: TheCaller, wanted: TheFilter) -> Page[EntryView]:
    """Newest first."""
    return await entries(caller.database, wanted, audit.c.workspace_id == caller.workspace)


@router.get("/audit")
@needs(Who.ADMINISTRATOR)
async def list_audit(caller: TheGlobalCaller, wanted: TheFilter) -> Page[EntryView]:
    """That of every workspace, with sign-ins and the changes to users. Newest first."""
    return await entries(caller.database, wanted)


def mentions(word: str, *, in_all_workspaces: bool) -> ColumnElement[bool]:
    named = [*audit.c["identity", "action", "target"], *[audit.c.workspace] * in_all_workspaces]
    found = contains(word, *named) | json_contains(word, audit.c.detail)
    if word.endswith(":"):  # a detail is shown as `role: admin`
        found |= contains(f'"{word[:-1]}":', cast(audit.c.detail, Text))
    return found


async def entries(
    database: Database, wanted: Filter, *where: ColumnElement[bool]
) -> Page[EntryView]:
    found = select(audit).where(*where).order_by(audit.c.id.desc()).limit(wanted.limit + 1)
    for key, value in wanted.model_dump(exclude={"limit"}, exclude_none=True).items():
        match key:
            case "action" | "target":
                found = found.where(func.starts_with(audit.c[key], value))
            case "search":
                words = value.split()
                found = found.where(*(mentions(w, in_all_workspaces=not where) for w in words))
            case "since":
                found = found.where(audit.c.at >= value)
            case "cursor":
                found = found.where(audit.c.id < value)
            case _:
                found = found.where(audit.c[key] == value)
    async with database.connection() as db:
        rows = await Query(found).all(db)
    items = [EntryView(**{**row, "detail": json.loads(row["detail"])}) for row in rows]
    return page_of(items, wanted.limit, lambda entry: entry.id)
