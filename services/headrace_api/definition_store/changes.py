"""What a save did to each definition, for its answer and for the audit log."""

from typing import Literal

from pydantic import BaseModel, Field

from headrace_api.definition_store.projects import SnapshotChange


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
