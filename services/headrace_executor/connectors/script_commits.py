"""What has a script committed so far? A retry must never repeat that."""

import contextlib
import re
from collections.abc import AsyncIterator

from headrace.runs.states import Committed
from headrace.sqltext.effects import first_word, may_write, runs_a_procedure
from headrace.sqltext.statements import Statement
from headrace_executor.connectors.databases.committing import Commit, Transaction, see_through
from headrace_executor.connectors.databases.errors import DatabaseError
from headrace_executor.connectors.databases.session import Session
from headrace_executor.context import Context, Result
from headrace_executor.errors import JobError

READ_ONLY = re.compile(r"\bREAD\s+ONLY\b", re.IGNORECASE)
COMMITS_BY_ITSELF = ("mysql", "oracle", "unknown")
UNDOING = ("ROLLBACK", "ABORT")


class Unwatched:
    """With `transaction: false`, whose author accepts that statements are repeated."""

    async def prepare(self, statements: list[Statement], *, atomic: bool) -> None:
        pass

    @contextlib.asynccontextmanager
    async def running(self, statement: Statement) -> AsyncIterator[None]:
        yield

    def not_undone(self) -> None:
        """The rollback after an error has left something."""

    async def commit(self, commit: Commit, result: Result, what: str) -> None:
        """The script's last step."""
        try:
            await see_through(commit)
        except DatabaseError as error:
            raise JobError(f"{what}: {error}") from None


class ScriptCommits(Unwatched):
    def __init__(self, context: Context, session: Session, connection: str) -> None:
        self._commits = context.commits
        self._session = session
        self._connection = connection
        self._transaction = Transaction(context, session, connection)
        self._functions: set[str] = set()
        self._irreversible: set[Statement] = set()
        self._has_writers = False
        self._uncommitted = False
        """The open transaction has written."""
        self._has_asked = False
        """It may commit with no proof."""
        self._has_receipt = False
        """The open transaction holds one, which tells if a procedure commits it."""

    async def prepare(self, statements: list[Statement], *, atomic: bool) -> None:
        session = self._session
        if not (atomic and session.dialect.name == "postgres"):  # which tells if it has written
            self._functions = await session.writing_functions(statements)
        writers = [statement for statement in statements if self._writes(statement)]
        self._has_writers = bool(writers)
        self._irreversible = await session.irreversible(writers)
        # A receipt could not be written beside an attached database, or in locked tables.
        takes_receipt = not any(
            each.outside_transaction or (each.controls_transaction and READ_ONLY.search(each.text))
            for each in statements
        )
        if writers and takes_receipt:
            await self._transaction.prepare([])

    @contextlib.asynccontextmanager
    async def running(self, statement: Statement) -> AsyncIterator[None]:
        session, commits = self._session, self._commits
        writes, undoes = self._writes(statement), first_word(statement) in UNDOING
        commits_first = statement.outside_transaction and session.dialect.name in COMMITS_BY_ITSELF
        ends = commits_first or statement.controls_transaction
        commits_earlier = self._uncommitted and ends and not undoes
        at_once = statement in self._irreversible or (
            writes and (ends or not session.in_transaction)
        )
        if undoes and self._has_receipt:
            await self._give_up_proof()
        elif writes and not at_once:
            await self._watch_call(statement)
        if commits_earlier or at_once:
            await self._give_up_proof()
        before = commits.committed
        if commits_earlier or at_once:
            self._doubt()
        try:
            yield
        except DatabaseError as error:
            if error.refused and commits_earlier and commits_first:
                commits.committed = Committed.PARTLY
            elif error.refused and not (at_once and self._fails_half_way(statement)):
                commits.committed = before
            raise
        has_ended = (self._uncommitted or writes) and not (session.in_transaction or undoes)
        if statement in self._irreversible or commits_earlier or has_ended:
            await self._give_up_proof()
            before = Committed.PARTLY
        commits.committed = before
        kept = self._uncommitted and not commits_earlier
        self._uncommitted = session.in_transaction and (writes or kept)

    def not_undone(self) -> None:
        if self._has_writers and not self._has_receipt:
            self._doubt()

    async def commit(self, commit: Commit, result: Result, what: str) -> None:
        if self._uncommitted or await self._transaction.prover.has_written():
            await self._transaction.commit_by(commit, result, what)
        else:
            await super().commit(commit, result, what)

    def _writes(self, statement: Statement) -> bool:
        return may_write(statement, self._session.dialect, self._functions)

    def _fails_half_way(self, statement: Statement) -> bool:
        session = self._session
        streams = not session.transactional and first_word(statement) == "INSERT"
        is_call = runs_a_procedure(statement, session.dialect)
        return streams or is_call or statement in self._irreversible

    async def _watch_call(self, statement: Statement) -> None:
        """A procedure on MySQL may commit its caller's transaction, and begin another unseen."""
        dialect = self._session.dialect
        if dialect.name != "mysql" or self._has_receipt or not runs_a_procedure(statement, dialect):
            return
        if not self._has_asked and (proof := await self._transaction.prover.start()):
            await self._commits.ask(self._connection, proof)
            self._has_receipt = True
        else:
            await self._give_up_proof()
            self._doubt()

    async def _give_up_proof(self) -> None:
        """From here on, only this executor knows what has been committed."""
        if not self._has_asked:
            await self._commits.ask(self._connection, {})
            self._commits.committed = Committed.MAYBE if self._has_receipt else Committed.NO
            self._has_asked, self._has_receipt = True, False

    def _doubt(self) -> None:
        if self._commits.committed is not Committed.PARTLY:
            self._commits.committed = Committed.MAYBE
