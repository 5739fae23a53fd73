"""Undoes a project's last apply, for all its Workflows and Scripts or for none."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import select

from headrace.access.roles import Role
from headrace.definitions.fields import Name
from headrace.definitions.kinds.registry import Definition
from headrace.definitions.parsing.documents import Loaded
from headrace.store.db.query import Query, Row, given
from headrace.store.tables import versions
from headrace_api.apply.cutover import plan_switches, stop_new
from headrace_api.definition_store.changes import for_audit
from headrace_api.definition_store.diff import same
from headrace_api.definition_store.project_history import (
    ROLLBACK,
    PastApply,
    PastChange,
    apply_to_undo,
)
from headrace_api.definition_store.projects import Commit, project_of
from headrace_api.definition_store.save_options import SaveOptions
from headrace_api.definition_store.save_queries import SET_PROJECT_SOURCE
from headrace_api.definition_store.saver import Saver
from headrace_api.definition_store.store import DefinitionStore, Key, describe_key, key_of
from headrace_api.definition_store.validation import as_document
from headrace_api.definitions.versions import Signed
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import conflict

router = new_router("versions")

LAST_TWO = Query(
    select(*versions.c["id", "number", "commit", "clean"])
    .where(
        versions.c.definition_id == given("definition", versions.c.definition_id),
        versions.c.number.is_not(None),
        versions.c.created_at <= given("at", versions.c.created_at),
    )
    .order_by(versions.c.number.desc())
    .limit(2)
)


class ProjectRollback(Signed):
    dry_run: bool = False
    force: bool = False
    """Also takes back those that have been edited since the apply."""
    apply: int | None = Field(default=None, ge=1)
    """As a dry run gave it. The rollback is refused if it would undo another."""


class Reverted(BaseModel, use_attribute_docstrings=True):
    kind: str
    name: str
    change: Literal["updated", "restored", "deleted", "unchanged"]
    """One that the apply pruned is `restored`, and a workflow is then stopped."""
    back_to: int | None
    """The version whose content it gets."""
    commit: str | None
    clean: bool | None
    edited: bool
    """It has changed since the apply, and the rollback undoes that too."""


class Staying(BaseModel):
    kind: str
    name: str
    reason: str


class RolledBack(BaseModel, use_attribute_docstrings=True):
    apply: int
    """The id of the undone apply's entry in the audit log."""
    applied_at: datetime
    applied_by: str
    items: list[Reverted]
    staying: list[Staying]
    """What still has something from that apply."""


class Step(NamedTuple):
    shown: Reverted
    row: Row
    earlier: Definition | None


@router.post("/projects/{project}/rollback")
@needs(Role.EDITOR, ROLLBACK)
async def roll_back_project(
    caller: TheCaller, project: Name, body: ProjectRollback | None = None
) -> RolledBack:
    """Undoes the project's last apply that changed a Workflow or a Script, all or none.

    What it created is deleted, and what it pruned is restored. The next rollback undoes the apply
    before that one. Other kinds of definition stay as they are.
    """
    body, entry = body or ProjectRollback(), caller.entry
    entry.action = None if body.dry_run else entry.action
    async with caller.definition_store(changing=True) as store:
        undone = await apply_to_undo(store, project)
        if body.apply not in (None, undone.id):
            raise conflict(f'project "{project}" has been applied or rolled back in the meantime')
        steps = [await step_for(store, undone, change) for change in undone.changes]
        edited = [describe_key(key_of(each.row)) for each in steps if each.shown.edited]
        if edited and not (body.force or body.dry_run):
            raise conflict(
                f"changed since that apply: {', '.join(edited)}. `force` undoes that too"
            )
        members = [row for row in await store.everything() if stated(row, "project") == project]
        sources = {row["source"] for row in members} - {None}
        options = SaveOptions(
            who=caller.who,
            author=body.author,
            note=body.note or f"rollback of project {project}",
            dry_run=body.dry_run,
            source=sources.pop() if len(sources) == 1 else None,  # a pruned one has lost its own
            commits={key_of(row): Commit(shown.commit, shown.clean) for shown, row, _ in steps},
        )
        # Whether a pruned workflow was stopped is not kept, so its schedules await a `start`.
        switches = await plan_switches(store, earlier_of(steps, "restored"))
        changes = await Saver(store, caller.services.vault, options).save(
            earlier_of(steps, "updated", "restored"),
            [each.row for each in steps if each.shown.change == "deleted"],
        )
        entry.detail = for_audit(changes) | {"projects": [project], "undone": undone.id}
        if not body.dry_run:
            # What the apply took over is given back, so this project's `prune` must not delete it.
            given_back = [
                row["id"]
                for shown, row, earlier in steps
                if shown.change == "updated" and project_of(earlier) != project
            ]
            await SET_PROJECT_SOURCE.run(store.db, ids=given_back, new=None)
            entry.detail["stopped"] = await stop_new(store, switches, options)
    return RolledBack(
        apply=undone.id,
        applied_at=undone.at,
        applied_by=undone.by,
        items=[each.shown for each in steps],
        staying=list(staying(undone, members)),
    )


async def step_for(store: DefinitionStore, undone: PastApply, change: PastChange) -> Step:
    row = await store.row((change.kind, change.name), or_deleted=True)
    then = await LAST_TWO.all(store.db, definition=row["id"], at=undone.at)
    made = None if change.change == "deleted" else then.pop(0)["id"]
    old = then[0] if then and change.change != "created" else None
    earlier, applied, now = [
        await store.cache.get(store.db, version_id) if version_id else None
        for version_id in (old and old["id"], made, row["version_id"])
    ]
    shown = Reverted(
        kind=change.kind,
        name=change.name,
        change="deleted" if not earlier else "updated" if now else "restored",
        back_to=old["number"] if old else None,
        commit=old["commit"] if old else None,
        clean=old["clean"] if old else None,
        edited=not alike(now, applied) or bool(row["draft_id"] and not earlier),
    )
    if alike(now, earlier):
        shown.change, shown.edited = "unchanged", False
    return Step(shown, row, earlier)


def alike(one: Definition | None, other: Definition | None) -> bool:
    return same(one, other) if one and other else one is other


def earlier_of(steps: list[Step], *changes: str) -> Loaded:
    chosen = (each.earlier for each in steps if each.shown.change in changes)
    return Loaded([as_document(each) for each in chosen if each], [])


def stated(row: Row, key: str) -> object:
    return json.loads(row["summary"]).get(key)


def staying(undone: PastApply, members: list[Row]) -> Iterator[Staying]:
    reasons: dict[Key, str] = {
        (each.kind, each.name): f"an apply {each.change} it, and only workflows and scripts go back"
        for each in reversed(undone.others)
    }
    reverted = {(each.kind, each.name) for each in undone.changes}
    code = {each.snapshot for each in undone.changes if each.snapshot}
    for row in members:
        if key_of(row) not in reverted and stated(row, "snapshot") in code:
            reasons[key_of(row)] = "it runs the code of that apply, but got it at another time"
    return (Staying(kind=kind, name=name, reason=why) for (kind, name), why in reasons.items())
