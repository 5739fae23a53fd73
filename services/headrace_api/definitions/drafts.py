"""Lists, reads and restores the saved drafts of a workflow or a script, even a deleted one."""

from datetime import datetime
from typing import Annotated, Literal

import fastapi
from fastapi import Path, Response

from headrace.access.roles import Role
from headrace.definitions.kinds.registry import to_body
from headrace.definitions.parsing.documents import Document, Loaded
from headrace.store.db.query import Query, Row, given
from headrace.store.tables import versions
from headrace_api.definition_store.changes import for_audit
from headrace_api.definition_store.draft_history import Draft, Ending, authors_of
from headrace_api.definition_store.projects import commit_of, kept_in_project
from headrace_api.definition_store.save_options import SaveOptions
from headrace_api.definition_store.saver import Saver
from headrace_api.definition_store.store import describe_key, saved_drafts
from headrace_api.definitions.routes import TheKind
from headrace_api.definitions.versions import Signed
from headrace_api.definitions.views import (
    DefinitionJson,
    IfMatch,
    read_definition_json,
    require_unchanged,
)
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import PAGE, Limit, Page, new_router, page_of
from headrace_api.permissions.route_roles import needs

LAST_ID = 2**63 - 1

router = new_router("versions")

OLDER = Query(
    saved_drafts.where(versions.c.id < given("before", versions.c.id))
    .order_by(versions.c.id.desc())
    .limit(given("most", versions.c.number))
)

DraftId = Annotated[int, Path(ge=1, le=LAST_ID)]


class SavedDraft(Draft):
    note: str | None
    state: Literal["current"] | Ending
    ended_by: str | None
    ended_at: datetime | None


class Restore(Signed):
    force: bool = False
    """Replaces another author's draft, which can be restored in its turn."""


@router.get("/{name}/drafts")
@needs(Role.VIEWER)
async def list_drafts(
    caller: TheCaller,
    kind: TheKind,
    name: str,
    limit: Limit = PAGE,
    cursor: Annotated[int, fastapi.Query(ge=0, le=LAST_ID)] = LAST_ID,
) -> Page[SavedDraft]:
    """One for each save, newest first, for as long as runs are kept."""
    async with caller.definition_store() as store:
        row = await store.row((kind, name), or_deleted=True)
        rows = await OLDER.all(store.db, definition=row["id"], before=cursor, most=limit + 1)
    return page_of(
        [draft_view(each, row["draft_id"]) for each in rows], limit, lambda each: each.id
    )


@router.get("/{name}/drafts/{draft}")
@needs(Role.VIEWER)
async def read_draft(caller: TheCaller, kind: TheKind, name: str, draft: DraftId) -> DefinitionJson:
    async with caller.definition_store() as store:
        await store.draft(await store.row((kind, name), or_deleted=True), draft)
        return to_body(await store.cache.get(store.db, draft))


@router.post("/{name}/drafts/{draft}/restore")
@needs(Role.EDITOR, "draft.restore")
async def restore_draft(
    caller: TheCaller,
    kind: TheKind,
    name: str,
    draft: DraftId,
    response: Response,
    body: Restore | None = None,
    if_match: IfMatch = None,
) -> DefinitionJson:
    """Saves its content as the draft, begun from the version that it was begun from."""
    body, key = body or Restore(), (kind, name)
    async with caller.definition_store(changing=True) as store:
        options = SaveOptions(
            who=caller.who,
            author=body.author,
            note=body.note or f"restored draft {draft}",
            draft=True,
            force=body.force,
            seen=await require_unchanged(store, key, if_match, None),
            restores=await store.draft(await store.row(key, or_deleted=True), draft),
            commit=await commit_of(store.db, draft),
        )
        document = Document(await store.cache.get(store.db, draft), describe_key(key), line=0)
        loaded = await kept_in_project(store, Loaded([document], []), caller.who.name, draft=False)
        changes = await Saver(store, caller.services.vault, options).save(loaded)
        caller.entry.detail = for_audit(changes) | {"draft": draft}
        return await read_definition_json(store, key, response, draft=True)


def draft_view(row: Row, current: int | None) -> SavedDraft:
    return SavedDraft(
        id=row["id"],
        based_on=row["begun_from"],
        authors=authors_of(row),
        note=row["note"],
        state="current" if row["id"] == current else row["ending"] or "replaced",
        ended_by=row["ended_by"],
        ended_at=row["ended_at"],
    )
