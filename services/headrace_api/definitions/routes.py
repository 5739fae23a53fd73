"""Lists, reads, puts and deletes the definitions of each kind, under its plural."""

import asyncio
import json
from http import HTTPStatus
from typing import Annotated, Literal

import fastapi
from fastapi import Header, Request, Response
from sqlalchemy import func

from headrace.access.roles import Role
from headrace.definitions.kinds.registry import PLURALS
from headrace.definitions.parsing.documents import Loaded
from headrace.definitions.parsing.loader import load_one
from headrace.store.db.query import Query
from headrace.store.tables import definitions
from headrace_api.definition_store.changes import for_audit
from headrace_api.definition_store.projects import kept_in_project
from headrace_api.definition_store.save_options import SaveOptions
from headrace_api.definition_store.saver import Saver
from headrace_api.definition_store.store import describe_key
from headrace_api.definitions.views import (
    DefinitionJson,
    IfMatch,
    listed_definitions,
    live_states,
    read_definition_json,
    require_unchanged,
    strip_added_fields,
    with_added_fields,
)
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import DEFINITION_BODY, PAGE, Label, Limit, Page, new_router, page_of
from headrace_api.http.text_search import Search, has_words
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import ApiError
from headrace_api.runs.filters import has_tags

router = new_router("definitions")


Filters = Annotated[list[str], fastapi.Query(default_factory=list)]

_owner = func.coalesce(definitions.c.summary["owner"].astext, definitions.c.creator)


async def kind_of(request: Request) -> str:
    """These routes stand under each plural: /api/v1/workspaces/NAME/PLURAL."""
    return PLURALS[request.scope["path"].split("/")[5]]


TheKind = Annotated[str, fastapi.Depends(kind_of)]


@router.get("")
@needs(Role.VIEWER)
async def list_definitions(
    caller: TheCaller,
    kind: TheKind,
    tag: Filters,
    label: Filters,
    owner: str | None = None,
    search: Search | None = None,
    limit: Limit = PAGE,
    cursor: str = "",
) -> Page[DefinitionJson]:
    """By name, without jobs or text.

    A `label` is `KEY` or `KEY=VALUE`; `search` looks in names and descriptions.
    """
    summary = definitions.c.summary
    found = listed_definitions.where(definitions.c.name > cursor)
    if tag:
        found = found.where(has_tags(tag))
    for key, is_pair, value in (each.partition("=") for each in label):
        labelled = summary["labels"][key].astext
        found = found.where(labelled == value if is_pair else labelled.is_not(None))
    if owner:
        found = found.where(_owner == owner)
    if search:
        found = found.where(has_words(search))
    query = Query(found.order_by(definitions.c.name).limit(limit + 1))
    async with caller.database.connection() as db:
        rows = await query.all(db, workspace=caller.workspace, kind=kind)
        states = await live_states(db, rows)
    items = [
        with_added_fields(json.loads(row["summary"]), row) | states.get(row["id"], {})
        for row in rows
    ]
    return page_of(items, limit, lambda item: item["name"])


@router.get("/{name}")
@needs(Role.VIEWER)
async def read_definition(
    caller: TheCaller, kind: TheKind, name: str, response: Response, draft: bool = False
) -> DefinitionJson:
    """Its newest version or, with `draft`, its draft if it has one."""
    async with caller.definition_store() as store:
        return await read_definition_json(store, (kind, name), response, draft=draft)


@router.put("/{name}", openapi_extra=DEFINITION_BODY)
@needs(Role.EDITOR, "definition.put")
async def put_definition(
    caller: TheCaller,
    kind: TheKind,
    name: str,
    request: Request,
    response: Response,
    draft: bool = False,
    force: bool = False,
    author: Label = None,
    note: Label = None,
    if_match: IfMatch = None,
    if_none_match: Annotated[Literal["*"] | None, Header(description="Only create it")] = None,
) -> DefinitionJson:
    """Takes what `GET` gave, edited. A `revision` that is no longer the newest is a conflict."""
    key = (kind, name)
    text, revision = strip_added_fields(await request.body())
    loaded = await asyncio.to_thread(load_one, text, "request", *key)
    async with caller.definition_store(changing=True) as store:
        if if_none_match and await store.rows([key]):
            raise ApiError(HTTPStatus.PRECONDITION_FAILED, f"{describe_key(key)} exists already")
        seen = await require_unchanged(store, key, if_match, revision)
        options = SaveOptions(
            who=caller.who, author=author, draft=draft, force=force, seen=seen, note=note
        )
        loaded = await kept_in_project(store, loaded, caller.who.name, draft=draft)
        (change,) = await Saver(store, caller.services.vault, options).save(loaded)
        caller.entry.detail = for_audit([change])
        if change.change == "created":
            response.status_code = HTTPStatus.CREATED
        return await read_definition_json(store, key, response, draft=draft)


@router.delete("/{name}", status_code=204)
@needs(Role.EDITOR, "definition.delete")
async def delete_definition(
    caller: TheCaller, kind: TheKind, name: str, if_match: IfMatch = None
) -> None:
    """Refused while another definition uses it. Its runs and their versions stay."""
    key = (kind, name)
    async with caller.definition_store(changing=True) as store:
        await require_unchanged(store, key, if_match, None)
        saver = Saver(store, caller.services.vault, SaveOptions(who=caller.who))
        await saver.save(Loaded([], []), [await store.row(key)])
