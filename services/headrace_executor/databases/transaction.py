"""Prepares the commit of a database's transaction, with the proof that it can be recognised by."""

from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.proof import Creation, Proof
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.registry import engine_of
from headrace_executor.errors import CommitRefused, JobError
from headrace_executor.runtime.commit_requests import Commit, PreparedCommit
from headrace_executor.runtime.context import Context


class Transaction:
    """`connection` is the text that names it in the job."""

    def __init__(self, context: Context, session: Session, connection: str) -> None:
        self.prover = engine_of(session.dialect).prover()(session)
        self._mask = context.masker.text
        self._session = session
        self._connection = connection

    async def prepare(self, table: list[str]) -> None:
        """Before it begins, since this may commit."""
        await self.prover.prepare(table[:-1])

    async def prepare_commit(self, what: str, creation: Creation | None) -> PreparedCommit:
        """`what` opens the message of a failure."""
        if creation is None:
            return await self.prepare_commit_by(self._session.commit, what)
        sql, proof = self.prover.creating(creation)
        return self._prepared(lambda: self._session.execute(sql), proof, what)

    async def prepare_commit_by(self, commit: Commit, what: str) -> PreparedCommit:
        try:
            proof = await self.prover.finish()
        except DatabaseError as error:
            raise JobError(f"{what}: {error}") from None
        return self._prepared(commit, proof, what)

    def _prepared(self, commit: Commit, proof: Proof, what: str) -> PreparedCommit:
        async def carry_out() -> None:
            try:
                await commit()
            except DatabaseError as error:
                raise (CommitRefused if error.refused else JobError)(f"{what}: {error}") from None

        return PreparedCommit(
            self._connection, proof or self._mask(self.prover.why_none), carry_out
        )
