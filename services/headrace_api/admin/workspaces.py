"""Creates, lists and deletes workspaces, and reads and saves their settings."""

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
from headrace.runs.states import HIDDEN_RUN
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import run_is_active, run_is_waiting, runs, table_updates, workspaces
from headrace.store.version_cache import DEFAULT_SETTINGS
from headrace.store.watches.replication_slots import slot_view, slots
from headrace.store.watches.watch import in_workspace
from headrace_api.auth.me import workspaces_of
from headrace_api.definition_store.save_options import SaveOptions
from headrace_api.definition_store.saver import Saver
from headrace_api.definition_store.store import SETTINGS, DefinitionStore, describe_key, key_of
from headrace_api.definitions.views import (
    DefinitionJson,
    IfMatch,
    read_definition_json,
    require_unchanged,
    strip_added_fields,
)
from headrace_api.files.storage import TheFileStore
from headrace_api.files.versions import open_file_writer
from headrace_api.http.context import WORKSPACE_ID, Caller, TheCaller, TheGlobalCaller
from headrace_api.http.routing import DEFINITION_BODY, PAGE, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, contains, is_named
from headrace_api.permissions.route_roles import Who, needs
from headrace_api.problems import conflict, invalid

router = new_router("workspaces")

_name = given("named", workspaces.c.name)
CREATE = Query(insert(workspaces).values(name=_name).on_conflict_do_nothing().returning(workspaces))
LOCK = Query(select(func.pg_advisory_xact_lock(2, 1)))  # of those who create one
_its_runs = runs.c.workspace_id == given("workspace", runs.c.workspace_id)
_is_open = (run_is_waiting | run_is_active) & (runs.c.cause != HIDDEN_RUN)
IS_BUSY = Query(select(exists().where(_its_runs, _is_open)))
SLOTS = Query(slots.where(in_workspace))
TIME_TO_DROP = 10
DELETE_UPDATES = Query(
    delete(table_updates).where(table_updates.c.workspace_id == given("workspace", workspaces.c.id))
)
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
    await LOCK.run(db)
    twins = select(workspaces.c.name).where(is_named(workspaces.c.name, name))
    if twin := await Query(twins.where(workspaces.c.id != row["id"])).value(db):
        raise conflict(
            f'workspace "{twin}" exists already, and names must differ by more than case'
        )
    return WorkspaceView(**row)


@router.get("/workspaces")
@needs(Who.SIGNED_IN)
async def list_workspaces(
    caller: TheGlobalCaller, search: Search = "", limit: Limit = PAGE, cursor: str = ""
) -> Page[WorkspaceView]:
    """Those that the caller is in."""
    found = workspaces_of(caller.who).where(workspaces.c.name > cursor).limit(limit + 1)
    found = found.where(contains(search, workspaces.c.name))
    async with caller.database.connection() as db:
        rows = await Query(found).all(db)
    return page_of([WorkspaceView(**row) for row in rows], limit, lambda each: each.name)


@router.post("/workspaces", status_code=201)
@needs(Who.ADMINISTRATOR, "workspace.create")
async def add_workspace(caller: TheGlobalCaller, body: NewWorkspace) -> WorkspaceView:
    async with caller.change() as db:
        if not (created := await create_workspace(db, body.name)):
            raise conflict(f'workspace "{body.name}" exists already')
        caller.entry.workspace, caller.entry.target = body.name, ""
        caller.entry.workspace_id = await WORKSPACE_ID.value(db, name=body.name)
    return created


@router.get("/workspaces/{workspace}")
@needs(Role.VIEWER)
async def read_workspace(caller: TheCaller, workspace: str, response: Response) -> DefinitionJson:
    async with caller.definition_store() as store:
        return await settings_of(store, workspace, response)


@router.put("/workspaces/{workspace}", openapi_extra=DEFINITION_BODY)
@needs(Role.EDITOR, "workspace.put")
async def put_workspace(
    caller: TheGlobalCaller,
    workspace: str,
    request: Request,
    response: Response,
    if_match: IfMatch = None,
) -> DefinitionJson:
    """For an administrator, creates it if need be. A body replaces its settings."""
    text, revision = strip_added_fields(await request.body(), "name")
    loaded = await asyncio.to_thread(load_one, text, "request", "Workspace") if text else None
    services, entry = caller.services, caller.entry
    async with caller.change() as db:
        if caller.who.administrator and await create_workspace(db, workspace):
            response.status_code, entry.action = HTTPStatus.CREATED, "workspace.create"
        elif not loaded:
            entry.action = None
        entry.workspace_id = await WORKSPACE_ID.value(db, name=workspace)
        store = DefinitionStore(db, services.versions, entry.workspace_id or 0)
        await store.lock()
        await require_unchanged(store, SETTINGS, if_match, revision)
        if loaded:
            await Saver(store, services.vault, SaveOptions(who=caller.who)).save(loaded)
        return await settings_of(store, workspace, response)


@router.delete("/workspaces/{workspace}", status_code=204)
@needs(Who.ADMINISTRATOR, "workspace.delete")
async def delete_workspace(caller: TheCaller, file_store: TheFileStore, workspace: str) -> None:
    """Deletes its runs, secrets and files too. Refused while it holds any definition, or a
    replication slot that has not been dropped."""
    if workspace == "default":
        raise conflict("the default workspace stays")
    await await_drops(caller)
    async with (
        open_file_writer(caller.services, file_store) as file_writer,
        caller.definition_store(changing=True) as store,
    ):
        if held := [row for row in await store.everything() if key_of(row) != SETTINGS]:
            more = f" and {len(held) - 1:,} more" * (len(held) > 1)
            first = describe_key(key_of(held[0]))
            raise conflict(f"it still holds {first}{more}; delete its definitions first")
        if await IS_BUSY.value(store.db, workspace=caller.workspace):
            raise conflict("it has runs that have not ended; cancel them first")
        if slot := await SLOTS.first(store.db, workspace=caller.workspace):
            raise conflict(
                f"its replication slot {slot_view(slot).name} has not been dropped yet. "
                "`headrace replication-slot list` says why, and `forget` gives up on it"
            )
        await file_writer.mark_all_for_sweep(store)
        await DELETE_RUNS.run(store.db, workspace=caller.workspace)
        await DELETE_UPDATES.run(store.db, workspace=caller.workspace)
        await DELETE.run(store.db, workspace=caller.workspace)


async def await_drops(caller: Caller) -> None:
    """Its workflows may have been deleted a moment ago."""
    for _ in range(TIME_TO_DROP * 4):
        async with caller.database.connection() as db:
            found = map(slot_view, await SLOTS.all(db, workspace=caller.workspace))
        if all(slot.error or slot.status == "restored" for slot in found):
            return
        await asyncio.sleep(1 / 4)


async def settings_of(store: DefinitionStore, name: str, response: Response) -> DefinitionJson:
    if await store.rows([SETTINGS]):
        return await read_definition_json(store, SETTINGS, response) | {"name": name}
    return to_body(DEFAULT_SETTINGS) | {"name": name, "revision": None}
