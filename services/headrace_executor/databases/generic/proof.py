"""What is asked of a database's way to prove a commit. This one has none."""

from headrace.runs.states import Committed
from headrace_executor.databases.generic.session import Session

Proof = dict[str, str]


class Prover:
    why_none = "Headrace cannot ask this kind of database about a commit"
    why_maybe = "the database no longer knows"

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

    async def check(self, proof: Proof) -> Committed:
        """In another session. `no` is for ever; while it may yet commit, this raises JobError."""
        return Committed.MAYBE
