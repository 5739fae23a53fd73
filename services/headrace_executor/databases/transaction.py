"""Prepares the commit of a database's transaction, with the proof that it can be recognised by."""

from typing import NamedTuple

from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.proof import Proof
from headrace_executor.databases.generic.receipts import MysqlReceipts
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.registry import prover_for
from headrace_executor.errors import CommitRefused, JobError
from headrace_executor.runtime.commit_requests import Commit, PreparedCommit
from headrace_executor.runtime.context import Context


class Creation(NamedTuple):
    """A table that is made by the statement that commits: MySQL's CREATE TABLE … SELECT."""

    table: str
    definition: str
    query: str


class Transaction:
    """`connection` is the text that names it in the job."""

    def __init__(self, context: Context, session: Session, connection: str) -> None:
        self.prover = prover_for(session)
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
        assert isinstance(self.prover, MysqlReceipts)
        table, definition, query = creation
        proof = self.prover.of_creation(table)
        sql = f"CREATE TABLE {table} {definition} COMMENT='{proof['comment']}' {query}"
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
