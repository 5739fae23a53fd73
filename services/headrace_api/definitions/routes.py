"""Lists, reads, puts and deletes the definitions of each kind, under its plural."""

import asyncio
import json
from http import HTTPStatus
from typing import Annotated, Any, Literal

import fastapi
from fastapi import Header, Request, Response
from sqlalchemy import func, select, true

from headrace.access.roles import Role
from headrace.definitions.kinds.registry import PLURALS, to_body
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Loaded
from headrace.definitions.parsing.loader import load_one
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.health import deciding, is_workflow
from headrace.store.launch.targets import TARGETS
from headrace.store.tables import definitions, run_is_whole, runs, schedules
from headrace_api.definition_store.continuous_runs import is_started
from headrace_api.definition_store.draft_history import Draft, authors_of
from headrace_api.definition_store.saver import DRAFTED_KINDS, SaveOptions, Saver, for_audit
from headrace_api.definition_store.store import DefinitionStore, Key, describe_key, stored
from headrace_api.definitions.filters import has_words
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import DEFINITION_BODY, PAGE, Label, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import ApiError, not_found
from headrace_api.runs.connection_use import ConnectionUse, use_of
from headrace_api.runs.container_states import ContainerState, container_states
from headrace_api.runs.filters import has_tags
from headrace_api.text_search import Search

router = new_router("definitions")

ADDED_FIELDS = {
    "started",
    "stopped_by",
    "next_run_at",
    "schedules_in_words",
    "version",
    "revision",
    "has_draft",
    "draft",
    "source",
    "updated_at",
    "updated_by",
    "last_run_at",
    "last_run_state",
    "health",
    "health_run",
    "run_timezone",
    "implied_owner",
    *ContainerState.model_fields,
    *ConnectionUse.model_fields,
}

DefinitionJson = dict[str, Any]
Filters = Annotated[list[str], fastapi.Query(default_factory=list)]
IfMatch = Annotated[
    str | None, Header(description="The ETag that was read: a change since is a conflict")
]

_last_run = (
    select(runs.c.created_at, runs.c.state)
    .where(runs.c.definition_id == definitions.c.id, run_is_whole | ~is_workflow)
    .order_by(runs.c.id.desc())
    .limit(1)
    .correlate(definitions)
    .lateral()
)
_its_schedules = schedules.c.definition_id == definitions.c.id
_next_run = select(func.min(schedules.c.next_run_at)).where(_its_schedules)
_words = select(func.jsonb_object_agg(schedules.c.name, schedules.c.words)).where(_its_schedules)
_listed = (
    stored.add_columns(
        is_started.label("started"),
        _next_run.scalar_subquery().label("next_run_at"),
        _words.scalar_subquery().label("schedules_in_words"),
        _last_run.c.created_at.label("last_run_at"),
        _last_run.c.state.label("last_run_state"),
        deciding.c.health,
        deciding.c.id.label("health_run"),
    )
    .outerjoin(deciding, true())
    .outerjoin(_last_run, true())
    .where(definitions.c.kind == given("kind", definitions.c.kind))
)
ONE = Query(_listed.where(definitions.c.name == given("name", definitions.c.name)))
_owner = func.coalesce(definitions.c.summary["owner"].astext, definitions.c.creator)


async def kind_of(request: Request) -> str:
    """These routes stand under each plural: /api/v1/workspaces/NAME/PLURAL."""
    return PLURALS[request.scope["path"].split("/")[5]]


TheKind = Annotated[str, fastapi.Depends(kind_of)]


def with_added_fields(body: DefinitionJson, row: Row) -> DefinitionJson:
    added = {
        "version": row["number"],
        "revision": row["revision"],
        "has_draft": row["draft_id"] is not None,
        "source": row["source"],
        "updated_at": row["updated_at"],
        "updated_by": row["updated_by"],
    }
    if row["kind"] in DRAFTED_KINDS:
        added["draft"] = row["draft_id"] and Draft(
            id=row["draft_id"], based_on=row["begun_from"], authors=authors_of(row)
        )
        added |= {key: row[key] for key in ("last_run_at", "last_run_state")}
        added["owner"] = body.get("owner", row["creator"])
        added["implied_owner"] = None if "owner" in body else row["creator"]
    if row["kind"] == "Workflow":
        added |= {key: row[key] for key in ("started", "stopped_by", "next_run_at")}
        added |= {key: row[key] for key in ("health", "health_run")}
        added["schedules_in_words"] = json.loads(row["schedules_in_words"] or "{}")
    return body | added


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
    found = _listed.where(definitions.c.name > cursor)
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


async def read_definition_json(
    store: DefinitionStore, key: Key, response: Response, *, draft: bool = False
) -> DefinitionJson:
    if not (row := await ONE.first(store.db, workspace=store.workspace, kind=key[0], name=key[1])):
        raise not_found(describe_key(key))
    response.headers["ETag"] = f'"{row["revision"]}"'
    state = (await live_states(store.db, [row])).get(row["id"], {})
    definition = await store.definition(row, draft=draft)
    if isinstance(definition, Workflow):
        target = await TARGETS.one(store.db, ids=[row["id"]])
        settings = await store.cache.settings(store.db, target["settings_id"])
        state["run_timezone"] = definition.run_zone(settings)
    return with_added_fields(to_body(definition), row) | state


async def live_states(db: Db, rows: list[Row]) -> dict[int, DefinitionJson]:
    if named := {row["name"]: row["id"] for row in rows if row["kind"] == "Connection"}:
        uses = await use_of(db, rows[0]["workspace_id"], list(named))
        return {named[name]: use.model_dump() for name, use in uses.items()}
    ids = [row["id"] for row in rows if row["kind"] == "Container"]
    states = await container_states(db, ids) if ids else {}
    return {id_: dict(state) for id_, state in states.items()}


def strip_added_fields(text: bytes, *more: str) -> tuple[bytes | str, object]:
    """What `GET` adds to a definition is no part of it, but its revision says what was edited."""
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return text, None
    if not isinstance(body, dict) or "revision" not in body:
        return text, None
    if body.get("owner") == body.get("implied_owner"):
        body.pop("owner", None)
    return json.dumps(
        {key: body[key] for key in body if key not in {*ADDED_FIELDS, *more}}, indent=1
    ), body["revision"]


async def require_unchanged(
    store: DefinitionStore, key: Key, if_match: str | None, revision: object
) -> bool:
    """Returns whether the caller has shown that they saw the newest revision."""
    stated = {
        HTTPStatus.PRECONDITION_FAILED: if_match and if_match.removeprefix("W/").strip('"'),
        HTTPStatus.CONFLICT: None if revision is None else str(revision),
    }
    row = (await store.rows([key])).get(key)
    for status, seen in stated.items():
        if seen and not (row and seen in (str(row["revision"]), "*")):
            last = await store.find(key, or_deleted=True)
            who = (last and last["updated_by"]) or "someone"
            what = "changed" if row else "deleted"
            raise ApiError(status, f"{describe_key(key)} was {what} by {who} since you opened it")
    return any(seen not in (None, "*") for seen in stated.values())
