"""Tracks what a script has committed so far, since a retry must never repeat that."""

import contextlib
import re
from collections.abc import AsyncIterator

from headrace.runs.states import Committed
from headrace.sqltext.statements import Statement
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.sql_analysis.effects import Effects, first_word, runs_a_procedure
from headrace_executor.databases.transaction import Transaction
from headrace_executor.errors import JobError
from headrace_executor.runtime.commit_requests import Commit, finish_despite_stop
from headrace_executor.runtime.context import Context, Result

# One commit cannot hold a receipt and what these bring, and an error would end DuckDB's.
BARS_A_RECEIPT = re.compile(r"ATTACH\b|IMPORT\b|(?:BEGIN|START)\b.*\bREAD\s+ONLY\b", re.IGNORECASE)
KEEPS_ITS_FIRST_ROWS = re.compile(r"\w+\s+OR\s+FAIL\b", re.IGNORECASE)
PLAIN_COMMIT = re.compile(r"(?:COMMIT|END)(?:\s+(?:WORK|TRANSACTION))?", re.IGNORECASE)
UNDOING = ("ROLLBACK", "ABORT")


class Unwatched:
    """With `transaction: false`, whose author accepts that statements are repeated."""

    async def prepare(self, statements: list[Statement], *, atomic: bool) -> None:
        """Before the first statement."""

    @contextlib.asynccontextmanager
    async def running(self, statement: Statement) -> AsyncIterator[None]:
        yield

    def not_undone(self) -> None:
        """The rollback after an error has left something."""

    async def commit(self, commit: Commit, result: Result, what: str) -> None:
        """The script's last step."""
        try:
            await finish_despite_stop(commit)
        except DatabaseError as error:
            raise JobError(f"{what}: {error}") from None


class ScriptCommits(Unwatched):
    def __init__(self, context: Context, session: Session, connection: str) -> None:
        self._commits = context.commits
        self._session = session
        self._connection = connection
        self._transaction = Transaction(context, session, connection)
        self._checks_follow = any(each.afterwards for each in context.work.checked_tables)
        self._effects = Effects()
        self._irreversible: set[Statement] = set()
        self._has_writers = False
        self._has_asked = False
        self._uncommitted = False
        """The open transaction has written."""
        self._by_savepoint = False
        """It was opened by one, as on SQLite, so releasing that commits it."""

    async def prepare(self, statements: list[Statement], *, atomic: bool) -> None:
        session, functions = self._session, set[str]()
        if not (atomic and self._transaction.prover.sees_writes):
            functions = await session.writing_functions(statements)
        self._effects, ahead = Effects(functions), Effects(functions)
        writers = [each for each in statements if ahead.may_write(each, session.dialect)]
        self._has_writers = bool(writers)
        self._irreversible = await session.irreversible(writers)
        ends_in_commit = writers and (atomic or PLAIN_COMMIT.fullmatch(statements[-1].text))
        if ends_in_commit and not any(BARS_A_RECEIPT.match(each.text) for each in statements):
            await self._transaction.prepare([])

    @contextlib.asynccontextmanager
    async def running(self, statement: Statement) -> AsyncIterator[None]:
        session, commits, word = self._session, self._commits, first_word(statement)
        writes = self._effects.may_write(statement, session.dialect)
        if not session.in_transaction:
            self._by_savepoint = word == "SAVEPOINT"
        commits_first = statement.outside_transaction and bool(session.dialect.commits_first)
        releases = word == "RELEASE" and self._by_savepoint
        ends = commits_first or statement.controls_transaction or releases
        commits_earlier = self._uncommitted and ends and word not in UNDOING
        at_once = statement in self._irreversible or (
            writes and (ends or not session.in_transaction)
        )
        if writes and not at_once and self._may_commit_unseen(statement):
            async with self._calling():
                yield
            self._uncommitted = session.in_transaction
            return
        before = await self._doubt() if commits_earlier or at_once else commits.committed
        try:
            yield
        except DatabaseError as error:
            if error.refused and commits_earlier and commits_first:
                commits.committed = Committed.PARTLY
            elif error.refused and not (at_once and self._fails_half_way(statement)):
                commits.committed = before
            raise
        has_ended = (self._uncommitted or writes) and not session.in_transaction
        if (
            statement in self._irreversible
            or commits_earlier
            or (has_ended and word not in UNDOING)
        ):
            await self._doubt()
            before = Committed.PARTLY
        commits.committed = before
        kept = self._uncommitted and not commits_earlier
        self._uncommitted = session.in_transaction and (writes or kept)

    def not_undone(self) -> None:
        if self._has_writers and self._commits.committed is not Committed.PARTLY:
            self._commits.committed = Committed.MAYBE

    async def commit(self, commit: Commit, result: Result, what: str) -> None:
        prover, temporary = self._transaction.prover, self._effects.has_made_temporary
        if not (self._uncommitted or await prover.has_written(beside_temporary=temporary)):
            await super().commit(commit, result, what)
        elif self._checks_follow:  # they may still fail the job, so this commit is not its end
            await self._doubt()
            await super().commit(commit, result, what)
            self._commits.committed = Committed.PARTLY
        else:
            prepared = await self._transaction.prepare_commit_by(commit, what)
            await self._commits.commit_once(prepared, result)

    def _fails_half_way(self, statement: Statement) -> bool:
        session = self._session
        streams = not session.transactional and first_word(statement) == "INSERT"
        keeps = statement in self._irreversible or KEEPS_ITS_FIRST_ROWS.match(statement.text)
        return streams or bool(keeps) or runs_a_procedure(statement, session.dialect)

    def _may_commit_unseen(self, statement: Statement) -> bool:
        dialect = self._session.dialect
        return dialect.procedures_commit and runs_a_procedure(statement, dialect)

    @contextlib.asynccontextmanager
    async def _calling(self) -> AsyncIterator[None]:
        """If a savepoint outlives the procedure, so has the transaction."""

        async def lift_doubt() -> None:
            with contextlib.suppress(DatabaseError):
                await self._session.execute("RELEASE SAVEPOINT headrace_call")
                self._commits.committed = before

        await self._session.execute("SAVEPOINT headrace_call")
        before = await self._doubt()
        try:
            yield
        except DatabaseError:
            await lift_doubt()
            raise
        await lift_doubt()

    async def _doubt(self) -> Committed:
        """Before a step that may commit with no proof. Gives what was committed until then."""
        commits = self._commits
        if not self._has_asked:
            await commits.ask(self._connection, "its script can commit before its end")
            self._has_asked = True
        before = commits.committed or Committed.NO
        commits.committed = before if before is Committed.PARTLY else Committed.MAYBE
        return before
