"""`POST /apply` saves a set of definitions, and can prune those that it no longer holds."""

import asyncio
from dataclasses import replace
from typing import Annotated

from fastapi import Query, Request
from pydantic import BaseModel

from headrace.access.roles import Role
from headrace.definitions.fields import Digest, Name
from headrace.definitions.parsing.documents import Loaded
from headrace.portability.definition_files import load_all
from headrace.portability.trial import for_trial
from headrace.store.db.query import Db, Row
from headrace_api.admin.workspaces import create_workspace
from headrace_api.apply.cutover import Switch, plan_switches, stop_new
from headrace_api.apply.files import apply_files, require_listed
from headrace_api.apply.impact import Impact, impact_of
from headrace_api.apply.request_body import read_bundle
from headrace_api.apply.snapshots import (
    CodeChange,
    code_changes,
    digests_in,
    in_project,
    require_no_secret,
)
from headrace_api.definition_store.changes import Change, for_audit
from headrace_api.definition_store.projects import Commit, refuse_takeover
from headrace_api.definition_store.save_options import SaveOptions
from headrace_api.definition_store.saver import Saver
from headrace_api.definition_store.store import SETTINGS, DefinitionStore, key_of
from headrace_api.definition_store.validation import as_mistake, notes_on
from headrace_api.files.storage import TheFileStore
from headrace_api.files.versions import open_file_writer
from headrace_api.http.context import WORKSPACE_ID, Services, TheGlobalCaller
from headrace_api.http.routing import DEFINITION_BODY, Label, new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import Mistake, invalid, not_found
from headrace_api.snapshots.reader import SnapshotReader
from headrace_api.snapshots.writer import SnapshotWriter

router = new_router("definitions")


class AppliedChange(Change, use_attribute_docstrings=True):
    switch: Switch | None = None
    """What `stopped` does to a workflow."""


class Applied(BaseModel, use_attribute_docstrings=True):
    items: list[AppliedChange]
    notes: list[Mistake] = []
    """What was accepted but may be a mistake, such as a leftover `{{ ds }}` of Airflow's."""
    code: list[CodeChange] = []
    """In a dry run, how the files of snapshots would change."""
    impact: Impact | None = None
    """In a dry run, what is downstream of the changes, if anything is."""


@router.post("/apply", openapi_extra=DEFINITION_BODY)
@needs(Role.EDITOR, "definitions.apply")
async def apply(
    caller: TheGlobalCaller,
    file_store: TheFileStore,
    request: Request,
    workspace: str,
    draft: bool = False,
    stopped: bool = False,
    dry_run: bool = False,
    prune: bool = False,
    force: bool = False,
    source: Label = None,
    author: Label = None,
    note: Label = None,
    project: Name | None = None,
    snapshot: Digest | None = None,
    commit: Annotated[str | None, Query(pattern="^([0-9a-f]{40}|[0-9a-f]{64})$")] = None,
    clean: bool | None = None,
    trial: Annotated[list[str] | None, Query()] = None,
    keep: Annotated[list[str] | None, Query()] = None,
) -> Applied:
    """Saves all of it or none: YAML, a JSON array, or a form with `file` parts and a `values` part.

    `prune` removes what earlier applies of the same `source` made, and this one does not hold.
    With `stopped`, workflows that are new or get their first schedule or event await a `start`.
    A `Workspace` among the definitions creates the workspace, for an administrator.

    The form may have a `code` part, with the files that the `path` of jobs and Scripts name. It is
    JSON: for each `file` part, an object from each `path` to `[NAME FOR MESSAGES, TEXT]`.

    With `File` definitions the body is a tar archive of `file/…`, `values/…`, `listing` (JSON:
    each file's name, with its size and SHA-256) and, for those that have changed, `content/NAME`.

    Workflows and Scripts become part of `project`, and those that run its code pin `snapshot`. The
    archive brings that as `snapshot` (JSON: an array of `[path, SHA-256, size, executable]`), and
    each content that the workspace lacks as `blob/SHA-256`. A part `install_env` (a JSON object) is
    added to that key of each script job.

    `trial` is for the throwaway stack of `headrace try`. It saves only the workflows that it names,
    or all for `*`, with what they use, and without their alerts, pools, `run_as` and `approvers`.
    It leaves out each `KIND/NAME` in `keep`.
    """
    if prune and (draft or trial or not source):
        raise invalid(["`prune` needs a `source`, and does not go with `draft` or `trial`"])
    if stopped and draft:
        raise invalid(["`stopped` does not go with `draft`, since nothing starts a draft"])
    services, entry = caller.services, caller.entry
    entry.action = None if dry_run else entry.action
    options = SaveOptions(
        who=caller.who,
        author=author,
        draft=draft,
        dry_run=dry_run,
        force=force,
        source=source,
        note=note,
        commit=Commit(commit, clean if commit else None) if project else None,
    )
    async with (
        open_file_writer(services, file_store) as file_writer,
        read_bundle(request, file_store, file_writer) as bundle,
    ):
        loaded = await asyncio.to_thread(
            load_all,
            bundle.texts["file"],
            bundle.texts["values"],
            bundle.code,
            is_trial=bool(trial),
        )
        loaded = for_trial(loaded, trial, keep or ()) if trial else loaded
        require_listed(loaded.documents, bundle)
        loaded = in_project(loaded, project, snapshot, bundle.install_env) if project else loaded
        known = caller.who.workspace or 0  # it may be about to be created
        reader = SnapshotReader(services.database, file_store, known, bundle.snapshots)
        writer = SnapshotWriter(reader, bundle.snapshots, digests_in(loaded))
        options = replace(options, snapshots=writer.listings.keys())
        await writer.check_hashes()
        if not trial:  # a test may spell out the password of its own database
            await require_no_secret(services, known, loaded, reader, writer, options)
        if not (dry_run or loaded.problems):
            await writer.put(services.database, known, file_writer)
        async with caller.change() as db:
            store = await locked_store(db, services, workspace, loaded, options)
            if not (force or trial or loaded.problems):
                await refuse_takeover(store, loaded, draft=draft)
            await writer.record(store, dry_run=dry_run or bool(loaded.problems))
            removed = await left_out(store, loaded, source) if prune else []
            switches = await plan_switches(store, loaded) if stopped else {}
            saver = Saver(store, services.vault, options)
            changes = await saver.save(loaded, removed)
            changes += await apply_files(store, file_writer, bundle, options, prune=prune)
            entry.workspace_id, entry.detail = store.workspace, for_audit(changes)
            impact = (
                await impact_of(store, services.vault, loaded.documents, changes)
                if dry_run and not draft
                else None
            )
            if stopped and not dry_run:
                entry.detail["stopped"] = await stop_new(store, switches, options)
        code = await code_changes(reader, changes) if dry_run else []
    items = (
        AppliedChange(**dict(each), switch=switches.get((each.kind, each.name))) for each in changes
    )
    return Applied(
        items=list(items),
        notes=[*await notes_on(loaded), *map(as_mistake, saver.notes)],
        code=code,
        impact=impact,
    )


async def locked_store(
    db: Db, services: Services, workspace: str, loaded: Loaded, options: SaveOptions
) -> DefinitionStore:
    if not loaded.documents and not loaded.problems:
        raise invalid(["there are no definitions in the request"])
    creates = any(key_of(document.definition) == SETTINGS for document in loaded.documents)
    if creates and options.who.administrator and not options.dry_run:
        await create_workspace(db, workspace)
    workspace_id = await WORKSPACE_ID.value(db, name=workspace)
    if workspace_id is None and not creates:
        raise not_found(f'workspace "{workspace}"')
    store = DefinitionStore(db, services.versions, workspace_id or 0)
    await store.lock()
    return store


async def left_out(store: DefinitionStore, loaded: Loaded, source: str | None) -> list[Row]:
    if loaded.problems:  # a file that cannot be read is no wish to remove what it held
        return []
    keys = {key_of(document.definition) for document in loaded.documents}
    made = [row for row in await store.everything() if row["source"] == source]
    return [row for row in made if key_of(row) not in keys]
