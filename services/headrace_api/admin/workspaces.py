"""Workspaces, and their settings."""

import asyncio
from datetime import datetime
from http import HTTPStatus

from fastapi import Request, Response
from pydantic import BaseModel
from sqlalchemy import delete, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from headrace.access.roles import Role
from headrace.definitions.fields import Model, Name, valid_name
from headrace.definitions.kinds.registry import to_body
from headrace.definitions.parsing.loader import load_one
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import run_is_active, run_is_waiting, runs, workspaces
from headrace.store.version_cache import DEFAULT_SETTINGS
from headrace_api.auth.me import workspaces_of
from headrace_api.definition_store.saver import SaveOptions, Saver
from headrace_api.definition_store.store import SETTINGS, DefinitionStore, described, key_of
from headrace_api.definitions.routes import IfMatch, Shown, read, require_unchanged, without_facts
from headrace_api.files.versions import file_changes
from headrace_api.http.context import WORKSPACE_ID, TheCaller, TheGlobalCaller
from headrace_api.http.routing import DEFINITION_BODY, PAGE, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import Who, needs
from headrace_api.problems import conflict, invalid
from headrace_api.text_search import Search, contains, is_named

router = new_router("workspaces")

_name = given("named", workspaces.c.name)
CREATE = Query(insert(workspaces).values(name=_name).on_conflict_do_nothing().returning(workspaces))
TAKE_TURNS = Query(select(func.pg_advisory_xact_lock(2, 1)))  # of those who create one
_its_runs = runs.c.workspace_id == given("workspace", runs.c.workspace_id)
IS_BUSY = Query(select(exists().where(_its_runs, run_is_waiting | run_is_active)))
DELETE_RUNS = Query(delete(runs).where(_its_runs))
DELETE = Query(delete(workspaces).where(workspaces.c.id == given("workspace", workspaces.c.id)))


class NewWorkspace(Model):
    name: Name


class WorkspaceView(BaseModel):
    name: str
    created_at: datetime


async def create_workspace(db: Db, name: str) -> WorkspaceView | None:
    """None if it exists."""
    try:
        row = await CREATE.first(db, named=valid_name(name))
    except ValueError as error:
        raise invalid([f"workspace: {error}"]) from None
    if not row:
        return None
    await TAKE_TURNS.run(db)
    twins = select(workspaces.c.name).where(is_named(workspaces.c.name, name))
    if twin := await Query(twins.where(workspaces.c.id != row["id"])).value(db):
        raise conflict(
            f'workspace "{twin}" exists already, and names must differ by more than case'
        )
    return WorkspaceView(**row)


@router.get("/workspaces")
@needs(Who.SIGNED_IN)
async def list_workspaces(
    asker: TheGlobalCaller, search: Search = "", limit: Limit = PAGE, cursor: str = ""
) -> Page[WorkspaceView]:
    """Those that the caller is in."""
    found = workspaces_of(asker.who).where(workspaces.c.name > cursor).limit(limit + 1)
    found = found.where(contains(search, workspaces.c.name))
    async with asker.database.connection() as db:
        rows = await Query(found).all(db)
    return page_of([WorkspaceView(**row) for row in rows], limit, lambda each: each.name)


@router.post("/workspaces", status_code=201)
@needs(Who.ADMINISTRATOR, "workspace.create")
async def add_workspace(asker: TheGlobalCaller, body: NewWorkspace) -> WorkspaceView:
    async with asker.change() as db:
        if not (created := await create_workspace(db, body.name)):
            raise conflict(f'workspace "{body.name}" exists already')
        asker.entry.workspace, asker.entry.target = body.name, ""
        asker.entry.workspace_id = await WORKSPACE_ID.value(db, name=body.name)
    return created


@router.get("/workspaces/{workspace}")
@needs(Role.VIEWER)
async def read_workspace(caller: TheCaller, workspace: str, response: Response) -> Shown:
    async with caller.shelf() as shelf:
        return await settings_of(shelf, workspace, response)


@router.put("/workspaces/{workspace}", openapi_extra=DEFINITION_BODY)
@needs(Role.EDITOR, "workspace.put")
async def put_workspace(
    asker: TheGlobalCaller,
    workspace: str,
    request: Request,
    response: Response,
    if_match: IfMatch = None,
) -> Shown:
    """For an administrator, creates it if need be. A body replaces its settings."""
    text, revision = without_facts(await request.body(), "name")
    loaded = await asyncio.to_thread(load_one, text, "request", "Workspace") if text else None
    services, entry = asker.services, asker.entry
    async with asker.change() as db:
        if asker.who.administrator and await create_workspace(db, workspace):
            response.status_code, entry.action = HTTPStatus.CREATED, "workspace.create"
        elif not loaded:
            entry.action = None
        entry.workspace_id = await WORKSPACE_ID.value(db, name=workspace)
        shelf = DefinitionStore(db, services.versions, entry.workspace_id or 0)
        await shelf.lock()
        await require_unchanged(shelf, SETTINGS, if_match, revision)
        if loaded:
            await Saver(shelf, services.vault, SaveOptions(who=asker.who)).save(loaded)
        return await settings_of(shelf, workspace, response)


@router.delete("/workspaces/{workspace}", status_code=204)
@needs(Who.ADMINISTRATOR, "workspace.delete")
async def delete_workspace(caller: TheCaller, workspace: str) -> None:
    """Deletes its runs, secrets and files too. Refused while it holds any definition."""
    if workspace == "default":
        raise conflict("the default workspace stays")
    async with file_changes(caller.services) as filing, caller.shelf(changing=True) as shelf:
        if held := [row for row in await shelf.everything() if key_of(row) != SETTINGS]:
            more = f" and {len(held) - 1:,} more" * (len(held) > 1)
            raise conflict(
                f"it still holds {described(key_of(held[0]))}{more}; delete its definitions first"
            )
        if await IS_BUSY.value(shelf.db, workspace=caller.workspace):
            raise conflict("it has runs that have not ended; cancel them first")
        await filing.loosen_all(shelf)
        await DELETE_RUNS.run(shelf.db, workspace=caller.workspace)
        await DELETE.run(shelf.db, workspace=caller.workspace)


async def settings_of(shelf: DefinitionStore, name: str, response: Response) -> Shown:
    if await shelf.rows([SETTINGS]):
        return await read(shelf, SETTINGS, response) | {"name": name}
    return to_body(DEFAULT_SETTINGS) | {"name": name, "revision": None}
