"""What is asked of a database's way to prove a commit. This one has none."""

from typing import NamedTuple

from headrace.runs.states import Committed
from headrace_executor.databases.generic.session import Session

Proof = dict[str, str]


class Creation(NamedTuple):
    """A table that is made by the statement that commits, where CREATE TABLE … SELECT does."""

    table: str
    definition: str
    query: str


class Prover:
    why_none = "Headrace cannot ask this kind of database about a commit"
    why_maybe = "the database no longer knows"
    sees_writes = False
    """Whether `has_written` can tell."""

    def __init__(self, session: Session) -> None:
        self.session = session

    async def prepare(self, schema: list[str]) -> None:
        """Before a transaction that writes, since this may commit. `schema` is the target's."""

    async def has_written(self, *, beside_temporary: bool) -> bool:
        """Whether the open transaction is known to have, whatever its statements looked like."""
        return False

    async def finish(self) -> Proof:
        """The last thing in a transaction. If it is empty, `why_none` says why."""
        return {}

    def creating(self, creation: Creation) -> tuple[str, Proof]:
        """The statement and its proof. Needed only if the database's writer sets a `creation`."""
        raise NotImplementedError

    async def check(self, proof: Proof) -> Committed:
        """In another session. `no` is for ever; while it may yet commit, this raises JobError."""
        return Committed.MAYBE
