"""Saves definitions, all or none, if everything that is stored stays valid."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, null, select, update
from sqlalchemy.dialects.postgresql import insert

from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import SEALED_PREFIX
from headrace.definitions.kinds.container import Container
from headrace.definitions.kinds.registry import Definition, to_body
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document, Loaded
from headrace.definitions.problems import Problem
from headrace.portability.inline_secrets import seal
from headrace.store.crypto.secrets import write_secrets
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Query, Row, any_of, given
from headrace.store.runs.connection_limits import enforce_limits
from headrace.store.tables import NOW, definitions, versions
from headrace_api.definition_store.continuous_runs import cancel_continuing_runs
from headrace_api.definition_store.diff import difference
from headrace_api.definition_store.draft_history import (
    authors_of,
    authors_to_keep,
    end_drafts,
    names_of_authors,
)
from headrace_api.definition_store.edit_permissions import EditPermissions, is_allowed
from headrace_api.definition_store.lineage.update import update_lineage
from headrace_api.definition_store.projects import (
    SET_CLEAN,
    Commit,
    carry_draft,
    commit_of,
    pinned,
    project_of,
    snapshot_of,
)
from headrace_api.definition_store.schedule_rows import reschedule, scheduled_workflows
from headrace_api.definition_store.store import (
    DefinitionStore,
    Key,
    describe_key,
    key_of,
    mention_labels,
)
from headrace_api.definition_store.upstream_checks import (
    check_tables,
    concerns_upstream,
    known_graph,
    require_no_new_loop,
)
from headrace_api.definition_store.urls import require_usable_notifier_urls
from headrace_api.definition_store.validation import require_valid
from headrace_api.definition_store.watch_rows import update_watches
from headrace_api.permissions.identities import Identity
from headrace_api.problems import conflict

DRAFTED_KINDS = ("Workflow", "Script")
TIMING_KINDS = {"Workspace", "Calendar"}  # a change can move any workflow's fires
BULKY_KEYS = ("jobs", "text")


def is_within(source: ColumnElement[str], folder: ColumnElement[str]) -> ColumnElement[bool]:
    """One file of a folder, applied alone, does not take its definitions away from the folder."""
    return func.starts_with(source, func.rtrim(folder, "/").concat("/"))


_this = definitions.c.id == given("definition", definitions.c.id)
_these = definitions.c.id == any_of("ids", definitions.c.id)
# In id order, as admission locks them.
LOCK = Query(
    select(definitions.c.id)
    .where(_these)
    .order_by(definitions.c.id)
    .with_for_update(key_share=True)
)
_named = insert(definitions).values(
    {
        each: given(each.name, each)
        for each in definitions.c["workspace_id", "kind", "name", "creator"]
    }
)
CLAIM = Query(
    _named.on_conflict_do_update(
        index_elements=["workspace_id", "kind", "name"],
        set_={"updated_at": NOW},
    ).returning(definitions.c.id)
)
LAST_NUMBER = Query(
    select(func.coalesce(func.max(versions.c.number), 0)).where(
        versions.c.definition_id == given("definition", versions.c.definition_id)
    )
)
_stated = (
    *versions.c["definition_id", "number", "based_on", "body", "note", "run_as", "created_by"],
    *versions.c["earlier_authors", "snapshot", "commit", "clean"],
)
ADD_VERSION = Query(
    insert(versions)
    .values({each: given(each.name, each) for each in _stated})
    .returning(versions.c.id)
)
REVISED = {
    "revision": definitions.c.revision + 1,
    "updated_at": NOW,
    "updated_by": given("who", definitions.c.updated_by),
}
_pointed = definitions.c["version_id", "draft_id", "summary", "mentions", "max_active_runs"]
SET_CURRENT = Query(
    update(definitions)
    .where(_this)
    .values({each: given(f"new_{each.name}", each) for each in _pointed})
    .values(REVISED)
)
_source = given("new", definitions.c.source)
_within = is_within(_source, definitions.c.source)
_set_source = update(definitions).where(_these).values(source=_source)
SET_SOURCE = Query(_set_source.where(_within.is_not(True)))
SET_PROJECT_SOURCE = Query(_set_source)  # a project is no part of the folder that it lies in
REMOVE = Query(
    update(definitions)
    .where(_these)
    .values(
        version_id=null(),
        draft_id=null(),
        source=null(),
        stopped_by=null(),
        mentions=[],
        **REVISED,
    )
)


class SnapshotChange(BaseModel, use_attribute_docstrings=True):
    old: str | None
    new: str | None
    alone: bool
    """Nothing else in the definition changes."""


class Change(BaseModel):
    kind: str
    name: str
    change: Literal["created", "updated", "unchanged", "drafted", "deleted"]
    version: int | None
    diff: str | None = None
    snapshot: SnapshotChange | None = Field(default=None, exclude_if=lambda value: value is None)
    project: str | None = Field(default=None, exclude=True)


def for_audit(changes: list[Change]) -> dict[str, object]:
    """A project's rollback reads this too."""
    made = [
        each.model_dump(exclude_none=True) | ({"project": each.project} if each.project else {})
        for each in changes
        if each.change != "unchanged"
    ]
    projects = sorted({each.project for each in changes if each.project})
    return {"changes": made, "projects": projects} if made and projects else {"changes": made}


@dataclass(frozen=True, kw_only=True)
class SaveOptions:
    who: Identity
    author: str | None = None
    draft: bool = False
    dry_run: bool = False
    force: bool = False
    """Replaces another author's draft, and begins the draft anew from the newest version."""
    seen: bool = False
    """The author has read the draft, and so may go on with it."""
    restores: Row | None = None
    """The earlier draft that is saved again."""
    source: str | None = None
    note: str | None = None
    commit: Commit | None = None
    """What a project's definitions come from. None for an edit."""
    commits: Mapping[Key, Commit] = field(default_factory=dict)
    """In its place, where each goes back to a version of its own."""
    snapshots: Collection[str] = ()
    """Those that came with the request. A dry run does not store them."""

    @property
    def by(self) -> str:
        return signature_of(self.who, self.author)


def signature_of(who: Identity, author: str | None) -> str:
    """People who share a token are told apart by the name that they give."""
    return f"{who.name} ({author})" if author and who.kind in ("bootstrap", "service") else who.name


class Saver:
    def __init__(self, store: DefinitionStore, vault: Vault, options: SaveOptions) -> None:
        self._store = store
        self._db = store.db
        self._vault = vault
        self._options = options
        self._permissions = EditPermissions(store, options.who)
        self._submitted: dict[int, str] = {}
        """The kind of each definition that has a new version."""
        self._unchanged: list[int] = []
        """The versions of projects that the request holds just as they are."""
        self.notes: list[Problem] = []
        """What was accepted, but may be a mistake."""

    async def save(self, loaded: Loaded, removed: Collection[Row] = ()) -> list[Change]:
        """The caller holds the workspace's lock, in a transaction."""
        store, options, documents = self._store, self._options, loaded.documents
        # A dry run's workspace may not exist yet.
        if options.draft or not store.workspace or not await concerns_upstream(store, documents):
            return await self._save(loaded, removed)
        before = await known_graph(store)
        changes = await self._save(loaded, removed)
        if options.dry_run and any(each.change != "unchanged" for each in changes):
            await self._rehearse(loaded, removed)
        else:
            self.notes = await check_tables(store, documents)
            await require_no_new_loop(store, documents, before)
        return changes

    async def _rehearse(self, loaded: Loaded, removed: Collection[Row]) -> None:
        """Only saving tells which tables the ids mean and who writes them, so save, and undo it."""
        saver = Saver(self._store, self._vault, replace(self._options, dry_run=False))
        undone = self._db.transaction()
        await undone.start()
        try:
            await saver.save(loaded, removed)
        finally:
            await undone.rollback()
        self.notes = saver.notes

    async def _save(self, loaded: Loaded, removed: Collection[Row]) -> list[Change]:
        store, options = self._store, self._options
        catalog = await require_valid(
            store,
            loaded,
            set(map(key_of, removed)),
            drafts=options.draft,
            snapshots=options.snapshots,
        )
        rows = await store.rows(key_of(document.definition) for document in loaded.documents)
        scheduled: dict[int, Row] = {}
        if not options.dry_run:
            await LOCK.run(self._db, ids=[row["id"] for row in (*rows.values(), *removed)])
            moves_all = any(each.definition.kind in TIMING_KINDS for each in loaded.documents)
            own = [row["id"] for row in rows.values() if row["kind"] == "Workflow"]
            scheduled = await scheduled_workflows(store, None if moves_all else own)
        changes = [
            await self._save_one(document, rows.get(key_of(document.definition)), catalog)
            for document in loaded.documents
            if document.definition.kind != "File"  # its versions are those of its bytes
        ]
        changed = {(each.kind, each.name) for each in changes if each.change != "unchanged"}
        documents = [each for each in loaded.documents if key_of(each.definition) in changed]
        await require_usable_notifier_urls(store, self._vault, documents, catalog)
        for row in removed:
            await self._permissions.require_changeable(key_of(row), row)
            gone = await store.definition(row)
            changes.append(
                Change(
                    kind=row["kind"],
                    name=row["name"],
                    change="deleted",
                    version=None,
                    diff=difference(gone, None) if options.dry_run else None,
                    project=project_of(gone),
                )
            )
        if not options.dry_run:
            await REMOVE.run(self._db, ids=[row["id"] for row in removed], who=options.by)
            await end_drafts(self._db, list(removed), "deleted", options.by)
            await self._update_derived_state(removed, scheduled)
            if options.source and not options.draft:
                await self._set_source(loaded)
            if self._unchanged and options.commit and options.commit.clean:
                # What was applied before it was committed now has a commit that holds it.
                await SET_CLEAN.run(self._db, ids=self._unchanged, new_commit=options.commit.commit)
        return changes

    async def _set_source(self, loaded: Loaded) -> None:
        """The source decides which `prune` deletes a definition, so it takes the right to edit."""
        saved = await self._store.rows(key_of(each.definition) for each in loaded.documents)
        ids = [
            row["id"]
            for key, row in saved.items()
            if await is_allowed(self._permissions.require_changeable(key, row))
        ]
        query = SET_PROJECT_SOURCE if self._options.commit else SET_SOURCE
        await query.run(self._db, ids=ids, new=self._options.source)

    async def _update_derived_state(
        self, removed: Collection[Row], scheduled: dict[int, Row]
    ) -> None:
        gone = [row["id"] for row in removed if row["kind"] == "Workflow"]
        containers = [row["id"] for row in removed if row["kind"] == "Container"]
        await cancel_continuing_runs(self._db, gone + containers, self._options.by)
        workflows = {id_ for id_, kind in self._submitted.items() if kind == "Workflow"}
        if self._submitted or removed:
            await update_watches(self._store, {*workflows, *gone})
            changed = [*self._submitted, *(row["id"] for row in removed)]
            await update_lineage(self._store, self._vault, changed)
        if TIMING_KINDS & set(self._submitted.values()):
            workflows.update(scheduled)
        await reschedule(self._store, {*workflows, *gone}, scheduled)
        if "Connection" in (*self._submitted.values(), *(row["kind"] for row in removed)):
            await enforce_limits(self._db, self._store.workspace)

    async def _save_one(self, document: Document, row: Row | None, catalog: Catalog) -> Change:
        store, options = self._store, self._options
        definition, secrets = seal(
            document.definition, partial(secret_name, self._vault, store.workspace), catalog
        )
        drafting = options.draft and definition.kind in DRAFTED_KINDS
        before = (
            await store.definition(row, draft=drafting)
            if row and (drafting or row["version_id"])
            else None
        )
        change = Change(
            kind=definition.kind,
            name=definition.name,
            change="unchanged",
            version=row["number"] if row else None,
            project=project_of(definition),
        )
        if (
            row
            and before
            and same(before, definition)
            and not (drafting and row["draft_id"] and self._based_on(row) != row["based_on"])
            and (
                options.draft
                or not await self._permissions.takes_over_from_removed(definition, row)
            )
        ):
            if project_of(before) and await is_allowed(
                self._permissions.require_changeable(key_of(row), row)
            ):
                self._unchanged.append((drafting and row["draft_id"]) or row["version_id"])
            return change
        old, new = snapshot_of(before), snapshot_of(definition)
        if old != new:
            moved = before and pinned(before, project_of(definition), new)
            alone = bool(moved and same(moved, definition))
            change.snapshot = SnapshotChange(old=old, new=new, alone=alone)
        only_code = bool(change.snapshot and change.snapshot.alone and not drafting)
        run_as = await self._permissions.runs_as(
            document,
            row,
            catalog,
            drafting=drafting,
            restores=options.restores,
            only_code=only_code,
        )
        if row and options.draft:
            self._require_own_draft(row)
        change.change = "drafted" if drafting else "updated" if before else "created"
        if options.dry_run:
            change.diff = difference(before, definition)
        else:
            if secrets:
                await write_secrets(self._db, self._vault, store.workspace, secrets)
            number = await self._add_version(definition, row, drafting, run_as, only_code)
            change.version = number or change.version
        return change

    async def _commit_of(self, definition: Definition, row: Row | None, drafting: bool) -> Commit:
        """An edit goes on from the commit of what it changes, and so differs from that commit."""
        if not project_of(definition):
            return Commit()
        if stated := self._options.commits.get(key_of(definition), self._options.commit):
            return stated
        edited = row and ((drafting and row["draft_id"]) or row["version_id"])
        before = await self._store.cache.get(self._db, edited) if edited else None
        if not edited or pinned(definition, project_of(before), snapshot_of(before)) != definition:
            return Commit()
        commit, _ = await commit_of(self._db, edited)
        return Commit(commit, False if commit else None)

    def _require_own_draft(self, row: Row) -> None:
        what = describe_key(key_of(row))
        if row["kind"] not in DRAFTED_KINDS:
            raise conflict(f"this would change {what}, which has no drafts; apply it on its own")
        may_replace = self._options.force or self._options.seen
        authors = authors_of(row) if row["draft_id"] else []
        if any(each.name != self._options.by for each in authors) and not may_replace:
            raise conflict(f"{what} has a draft by {names_of_authors(row)}; `force` replaces it")

    def _based_on(self, row: Row | None) -> int | None:
        """The version that a draft which is saved now was begun from."""
        if not row or not row["version_id"]:
            return None
        goes_on = row["draft_id"] and not self._options.force
        earlier = self._options.restores or (row if goes_on else None)
        version_id: int | None = earlier["based_on"] if earlier else row["version_id"]
        return version_id

    def _earlier_authors(self, row: Row | None) -> str | None:
        options = self._options
        goes_on = row and row["draft_id"] and (options.seen or not options.force)
        earlier = options.restores or (row if goes_on else None)
        return authors_to_keep(earlier) if earlier else None

    async def _add_version(
        self, definition: Definition, row: Row | None, drafting: bool, run_as: str, only_code: bool
    ) -> int | None:
        db, store, options = self._db, self._store, self._options
        commit = await self._commit_of(definition, row, drafting)
        definition_id = await CLAIM.value(
            db,
            workspace_id=store.workspace,
            kind=definition.kind,
            name=definition.name,
            creator=options.by,
        )
        version_id, draft_id = (row["version_id"], row["draft_id"]) if row else (None, None)
        number = None if drafting else await LAST_NUMBER.value(db, definition=definition_id) + 1
        added = await ADD_VERSION.value(
            db,
            definition_id=definition_id,
            number=number,
            based_on=self._based_on(row) if drafting else version_id,
            earlier_authors=self._earlier_authors(row) if drafting else None,
            body=json.dumps(to_body(definition)),
            note=options.note,
            run_as=run_as,
            created_by=options.by,
            snapshot=snapshot_of(definition),
            **commit._asdict(),
        )
        if drafting:
            draft_id = added
        else:
            version_id, self._submitted[definition_id] = added, definition.kind
            if draft_id and same(await store.cache.get(db, draft_id), definition):
                draft_id = None
            elif row and draft_id and only_code:
                draft_id = await carry_draft(store, row, added, definition, commit)
        if row and draft_id != row["draft_id"]:
            await end_drafts(db, [row], "replaced" if draft_id else "submitted", options.by)
        shown = await store.cache.get(db, version_id) if drafting and version_id else definition
        await SET_CURRENT.run(
            db,
            definition=definition_id,
            who=options.by,
            new_version_id=version_id,
            new_draft_id=draft_id,
            new_summary=summary_of(shown),
            new_mentions=mention_labels(shown) if version_id else [],
            new_max_active_runs=shown.run_limit
            if isinstance(shown, Workflow | Container)
            else None,
        )
        return number


def secret_name(vault: Vault, workspace: int, label: str, value: str) -> str:
    """The same for the same value, so that only a new password makes a new version."""
    readable = re.sub(r"[^\w-]+", ".", label.partition("/")[2])[:40]
    return f"{SEALED_PREFIX}{readable}.{vault.sign(workspace, label, value)[:12]}"


def same(one: Definition, other: Definition) -> bool:
    # As text, since Python holds `true` equal to 1.
    first, second = (json.dumps(to_body(each), sort_keys=True) for each in (one, other))
    return first == second


def summary_of(definition: Definition) -> str:
    body = to_body(definition)
    return json.dumps({key: value for key, value in body.items() if key not in BULKY_KEYS})
