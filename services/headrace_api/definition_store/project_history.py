"""Finds the apply that a project's rollback undoes.

The audit log is the record: an apply writes its entry in its own transaction, and only that entry
says what was saved together and what was pruned.
"""

import json
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import cast, select
from sqlalchemy.dialects.postgresql import JSONB

from headrace.store.db.query import Query, given
from headrace.store.tables import among, audit
from headrace_api.definition_store.saver import DRAFTED_KINDS
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.problems import conflict, not_found

ROLLBACK = "project.rollback"

EARLIER_ENTRY = Query(
    select(*audit.c["id", "at", "identity", "action", "detail"])
    .where(
        audit.c.workspace_id == given("workspace", audit.c.workspace_id),
        audit.c.id < given("before", audit.c.id),
        among(audit.c.action, "definitions.apply", ROLLBACK),
        ~audit.c.refused,
        cast(audit.c.detail, JSONB)["projects"].has_key(given("project", audit.c.target)),
    )
    .order_by(audit.c.id.desc())
    .limit(1)
)


class PastChange(NamedTuple):
    kind: str
    name: str
    change: str
    snapshot: str | None
    """The one that it moved to."""


class PastApply(NamedTuple):
    id: int
    at: datetime
    by: str
    changes: list[PastChange]
    """Of Workflows and Scripts."""
    others: list[PastChange]
    """Of other kinds, by this apply and by later ones that changed nothing else."""


async def apply_to_undo(store: DefinitionStore, project: str) -> PastApply:
    if not (last := await last_apply(store, project, 2**63 - 1)):
        raise not_found(f'apply of project "{project}" to undo')
    only_creates = all(each.change == "created" for each in last.changes)
    if only_creates and not await last_apply(store, project, last.id):
        raise conflict(f'project "{project}" is at its first apply, and has nothing earlier')
    return last


async def last_apply(store: DefinitionStore, project: str, before: int) -> PastApply | None:
    """The last that changed a Workflow or a Script, and that no rollback has undone."""
    others: list[PastChange] = []
    which = {"workspace": store.workspace, "project": project}
    while entry := await EARLIER_ENTRY.first(store.db, before=before, **which):
        detail = json.loads(entry["detail"])
        if entry["action"] == ROLLBACK:
            before = detail["undone"]
            continue
        made = [
            PastChange(
                each["kind"], each["name"], each["change"], each.get("snapshot", {}).get("new")
            )
            for each in detail["changes"]
            if is_part_of(project, each)
        ]
        others += (each for each in made if each.kind not in DRAFTED_KINDS)
        own = (each for each in made if each.kind in DRAFTED_KINDS and each.change != "drafted")
        if changes := list(own):
            return PastApply(entry["id"], entry["at"], entry["identity"], changes, others)
        before = entry["id"]
    return None


def is_part_of(project: str, change: dict[str, object]) -> bool:
    """One apply of an export can change several projects, and workflows of none."""
    if "project" in change:
        return change["project"] == project
    return change["kind"] not in DRAFTED_KINDS or change["change"] == "deleted"
