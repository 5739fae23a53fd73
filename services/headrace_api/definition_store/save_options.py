"""Who saves definitions, and how."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from headrace.store.db.query import Row
from headrace_api.definition_store.projects import Commit
from headrace_api.definition_store.store import Key
from headrace_api.permissions.identities import Identity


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
