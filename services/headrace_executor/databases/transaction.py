"""How a job commits exactly once: it names its transaction, asks, and sees the commit through."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple

from headrace.runs.states import Committed
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.proof import Proof
from headrace_executor.databases.generic.receipts import MysqlReceipts
from headrace_executor.databases.generic.session import CANCEL_PATIENCE, Session
from headrace_executor.databases.registry import prover_for
from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context, Result

Commit = Callable[[], Coroutine[Any, Any, object]]


class Creation(NamedTuple):
    """A table that is made by the statement that commits: MySQL's CREATE TABLE … SELECT."""

    table: str
    definition: str
    query: str


class Transaction:
    """`connection` is the text that names it in the job."""

    def __init__(self, context: Context, session: Session, connection: str) -> None:
        self.prover = prover_for(session)
        self._commits = context.commits
        self._mask = context.masker.text
        self._session = session
        self._connection = connection

    async def prepare(self, table: list[str]) -> None:
        """Before it begins, since this may commit."""
        await self.prover.prepare(table[:-1])

    async def commit(self, result: Result, what: str, creation: Creation | None = None) -> None:
        """`result` is the attempt's if it happens. `what` opens the message of a failure."""
        if creation is None:
            return await self.commit_by(self._session.commit, result, what)
        assert isinstance(self.prover, MysqlReceipts)
        table, definition, query = creation
        proof = self.prover.of_creation(table)
        sql = f"CREATE TABLE {table} {definition} COMMENT='{proof['comment']}' {query}"
        return await self._conclude(lambda: self._session.execute(sql), proof, result, what)

    async def commit_by(self, commit: Commit, result: Result, what: str) -> None:
        try:
            proof = await self.prover.finish()
        except DatabaseError as error:
            raise JobError(f"{what}: {error}") from None
        await self._conclude(commit, proof, result, what)

    async def _conclude(self, commit: Commit, proof: Proof, result: Result, what: str) -> None:
        commits = self._commits
        outcome = await commits.ask(
            self._connection, proof or self._mask(self.prover.why_none), result
        )
        # Even an error may follow a commit that took place, so a proof has the last word.
        before, commits.committed = commits.committed, None
        try:
            await see_through(commit)
        except DatabaseError as error:
            if error.refused and not proof:
                commits.committed = before or Committed.NO
            raise JobError(f"{what}: {error}") from None
        commits.outcome = outcome


async def see_through(commit: Commit) -> None:
    """A stop that comes now waits a little."""
    task = asyncio.create_task(commit())
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        await asyncio.wait([task], timeout=CANCEL_PATIENCE)
        if task.cancel() or task.exception():
            raise
    task.result()
