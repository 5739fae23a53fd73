"""A definition as the api gives it, with added fields such as `revision`, and takes it back."""

import json
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import Header, Response
from sqlalchemy import func, select, true

from headrace.definitions.kinds.registry import to_body
from headrace.definitions.kinds.workflow import Workflow
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.health import deciding, is_workflow
from headrace.store.launch.targets import TARGETS
from headrace.store.tables import definitions, run_is_whole, runs, schedules
from headrace_api.definition_store.continuous_runs import is_started
from headrace_api.definition_store.draft_history import Draft, authors_of
from headrace_api.definition_store.saver import DRAFTED_KINDS
from headrace_api.definition_store.store import DefinitionStore, Key, describe_key, stored
from headrace_api.problems import ApiError, not_found
from headrace_api.runs.connection_holders import ConnectionUse, use_of
from headrace_api.runs.container_states import ContainerState, container_states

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
listed_definitions = (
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
ONE = Query(listed_definitions.where(definitions.c.name == given("name", definitions.c.name)))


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
