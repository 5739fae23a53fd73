"""A definition's versions: listing and comparing them, submitting a draft, and rolling back."""

import asyncio
from datetime import datetime
from typing import Annotated

import fastapi
from fastapi import Path, Response
from pydantic import BaseModel, Field
from sqlalchemy import null, select, update

from headrace.access.roles import Role
from headrace.definitions.fields import Model
from headrace.definitions.kinds.registry import Definition, to_body
from headrace.definitions.parsing.documents import Document, Loaded
from headrace.store.db.query import Query, Row, given
from headrace.store.tables import definitions, versions
from headrace_api.definition_store.changes import for_audit
from headrace_api.definition_store.diff import difference
from headrace_api.definition_store.draft_history import Ending, end_drafts, names_of_authors
from headrace_api.definition_store.edit_permissions import EditPermissions
from headrace_api.definition_store.projects import commit_of, snapshot_of
from headrace_api.definition_store.save_options import SaveOptions, signature_of
from headrace_api.definition_store.save_queries import REVISED
from headrace_api.definition_store.saver import Saver
from headrace_api.definition_store.store import DefinitionStore, describe_key, key_of
from headrace_api.definitions.routes import TheKind
from headrace_api.definitions.views import (
    DefinitionJson,
    IfMatch,
    read_definition_json,
    require_unchanged,
)
from headrace_api.files.storage import TheFileStore
from headrace_api.http.context import Caller, TheCaller
from headrace_api.http.routing import PAGE, Label, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import conflict, not_found
from headrace_api.snapshots.code_diff import code_difference
from headrace_api.snapshots.reader import SnapshotReader

LAST_NUMBER = 2**31 - 1

router = new_router("versions")

_its = versions.c.definition_id == given("definition", versions.c.definition_id)
_number = given("number", versions.c.number)
NUMBERED = Query(select(versions.c.id).where(_its, versions.c.number == _number))
OLDER = Query(
    select(
        versions.c.number.label("version"),
        *versions.c["note", "run_as", "created_by", "created_at", "snapshot", "commit", "clean"],
    )
    .where(_its, versions.c.number < _number)
    .order_by(versions.c.number.desc())
    .limit(given("most", versions.c.number))
)
DROP_DRAFT = Query(
    update(definitions)
    .where(
        definitions.c.id == given("definition", definitions.c.id),
        definitions.c.draft_id.is_not(None),
    )
    .values(draft_id=null(), **REVISED)
    .returning(definitions.c.id)
)

Which = Annotated[str, fastapi.Query(pattern=r"^([0-9]{1,9}|draft|draft-[0-9]{1,18}|latest)$")]


class Version(BaseModel):
    version: int
    note: str | None
    run_as: str
    created_by: str
    created_at: datetime
    snapshot: str | None
    commit: str | None
    clean: bool | None


class Comparison(BaseModel):
    diff: str


class Signed(Model):
    note: str | None = Field(default=None, max_length=1000)
    author: str | None = Field(default=None, max_length=1000)


class Submit(Signed):
    force: bool = False
    """Submits it although a newer version has been made since the draft was begun."""


class Rollback(Signed):
    version: int | None = Field(default=None, ge=1, le=LAST_NUMBER)
    """Unless given: the one before the newest."""


@router.get("/{name}/versions")
@needs(Role.VIEWER)
async def list_versions(
    caller: TheCaller,
    kind: TheKind,
    name: str,
    limit: Limit = PAGE,
    cursor: Annotated[int, fastapi.Query(ge=0, le=LAST_NUMBER)] = LAST_NUMBER,
) -> Page[Version]:
    async with caller.definition_store() as store:
        row = await store.row((kind, name))
        rows = await OLDER.all(store.db, definition=row["id"], number=cursor, most=limit + 1)
    return page_of([Version(**each) for each in rows], limit, lambda each: each.version)


@router.get("/{name}/versions/{version}")
@needs(Role.VIEWER)
async def read_version(
    caller: TheCaller,
    kind: TheKind,
    name: str,
    version: Annotated[int, Path(ge=1, le=LAST_NUMBER)],
) -> DefinitionJson:
    async with caller.definition_store() as store:
        row = await store.row((kind, name))
        return to_body(await find_version(store, row, str(version))) | {"version": version}


@router.get("/{name}/compare")
@needs(Role.VIEWER)
async def compare_versions(
    caller: TheCaller,
    file_store: TheFileStore,
    kind: TheKind,
    name: str,
    old: Which = "latest",
    new: Which = "draft",
) -> Comparison:
    """`old` and `new` are each a version's number, `latest`, `draft` or `draft-ID`.

    Where there is no version, an `old` of `latest` is empty. The definition's changes are followed
    by those in the files of its snapshot.
    """
    async with caller.definition_store() as store:
        row = await store.row((kind, name), or_deleted=new.startswith("draft-"))
        is_first = old == "latest" and not row["version_id"]
        before = None if is_first else await find_version(store, row, old)
        after = await find_version(store, row, new)
    reader = SnapshotReader(caller.database, file_store, caller.workspace)
    code = await code_difference(reader, snapshot_of(before), snapshot_of(after), (old, new))
    return Comparison(diff=await asyncio.to_thread(difference, before, after, (old, new)) + code)


@router.post("/{name}/submit")
@needs(Role.EDITOR, "draft.submit")
async def submit_draft(
    caller: TheCaller,
    kind: TheKind,
    name: str,
    response: Response,
    body: Submit | None = None,
    if_match: IfMatch = None,
) -> DefinitionJson:
    body, key = body or Submit(), (kind, name)
    async with caller.definition_store(changing=True) as store:
        await require_unchanged(store, key, if_match, None)
        row = await store.row(key)
        if not row["draft_id"]:
            raise conflict(f"{describe_key(key)} has no draft")
        if row["based_on"] != row["version_id"] and not body.force:
            raise conflict(
                f"{describe_key(key)} has moved to version {row['number']} since its draft was"
                " begun; compare them, and `force` submits the draft over it"
            )
        await save_as_newest(caller, store, row["draft_id"], body.note, body.author)
        await drop_draft(caller, store, row, "submitted", body.author)
        return await read_definition_json(store, key, response)


@router.delete("/{name}/draft", status_code=204)
@needs(Role.EDITOR, "draft.discard")
async def discard_draft(
    caller: TheCaller, kind: TheKind, name: str, author: Label = None, if_match: IfMatch = None
) -> None:
    """It stays among the saved drafts, and can be restored."""
    async with caller.definition_store(changing=True) as store:
        await require_unchanged(store, (kind, name), if_match, None)
        row = await store.row((kind, name))
        await find_version(store, row, "draft")
        await EditPermissions(store, caller.who).require_changeable((kind, name), row)
        await drop_draft(caller, store, row, "discarded", author)
        caller.entry.detail = {"draft": row["draft_id"], "authors": names_of_authors(row)}


@router.post("/{name}/rollback")
@needs(Role.EDITOR, "definition.rollback")
async def roll_back(
    caller: TheCaller, kind: TheKind, name: str, response: Response, body: Rollback | None = None
) -> DefinitionJson:
    """Makes a new version with an old one's content."""
    body = body or Rollback()
    async with caller.definition_store(changing=True) as store:
        row = await store.row((kind, name))
        if not (number := body.version or (row["number"] or 1) - 1):
            raise conflict(f"{describe_key(key_of(row))} has no earlier version")
        old = await find_version_id(store, row, str(number))
        await save_as_newest(
            caller, store, old, body.note or f"back to version {number}", body.author
        )
        return await read_definition_json(store, key_of(row), response)


async def drop_draft(
    caller: Caller, store: DefinitionStore, row: Row, how: Ending, author: str | None
) -> None:
    who = signature_of(caller.who, author)
    if await DROP_DRAFT.value(store.db, definition=row["id"], who=who):
        await end_drafts(store.db, [row], how, who)


async def find_version(store: DefinitionStore, row: Row, which: str) -> Definition:
    return await store.cache.get(store.db, await find_version_id(store, row, which))


async def find_version_id(store: DefinitionStore, row: Row, which: str) -> int:
    if which.isdecimal():
        version_id = await NUMBERED.value(store.db, definition=row["id"], number=int(which))
    elif which.startswith("draft-"):
        version_id = (await store.draft(row, int(which.removeprefix("draft-"))))["id"]
    else:
        version_id = row["draft_id" if which == "draft" else "version_id"]
    if not version_id:
        what = "draft" if which == "draft" else f"version {which}"
        raise not_found(f"{what} of {describe_key(key_of(row))}")
    return int(version_id)


async def save_as_newest(
    caller: Caller,
    store: DefinitionStore,
    version_id: int,
    note: str | None,
    author: str | None,
) -> None:
    commit = await commit_of(store.db, version_id)
    options = SaveOptions(who=caller.who, author=author, note=note, commit=commit)
    definition = await store.cache.get(store.db, version_id)
    document = Document(definition, describe_key(key_of(definition)), line=0)
    changes = await Saver(store, caller.services.vault, options).save(Loaded([document], []))
    caller.entry.detail = for_audit(changes)
