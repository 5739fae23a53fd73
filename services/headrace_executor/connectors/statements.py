"""What `sql` and `query` jobs share: a script's statements, run in order and logged."""

import asyncio
import re
import time

import asyncpg

from headrace.definitions.fields import Language
from headrace.definitions.jobs.job import DatabaseJob
from headrace.sqltext.statements import Statement, UnclosedError, split
from headrace_executor.connectors.postgres import BROKEN, CANCEL_PATIENCE, Server, Session
from headrace_executor.context import Context
from headrace_executor.errors import JobError
from headrace_executor.tables import TableWriter
from headrace_executor.waiting import uninterrupted

# The driver would wait for ever for the data.
COPY_IN = re.compile(r"COPY\s[^']*?\sFROM\s+STDIN\s*(?:\(|$|WITH\b|CSV\b)", re.IGNORECASE)
CALL = re.compile(r"CALL\b", re.IGNORECASE)
UNCONFIRMED = "the database could not be reached to confirm that its statement has ended"


async def run_statements(context: Context, written: DatabaseJob, table: TableWriter | None) -> None:
    job = context.rendered(written)
    statements = statements_of(job.sql or "")
    atomic, how = transaction_for(statements, job.transaction)
    server = Server(context.connection(written.connection))
    context.masker.add([server.password])
    context.submit_log.say(f'Running this on "{server.name}" ({server.address}), {how}:')
    context.submit_log.say(context.shown(written.sql, job.sql, Language.SQL))
    session = Session(server, context.work.name, await server.connect(context.work.name))
    try:
        await prepare(context, session)
        await Batch(context, session, statements, table).run(atomic=atomic)
    except asyncio.CancelledError:
        if not await uninterrupted(session.stop()):
            raise asyncio.CancelledError(UNCONFIRMED) from None
        raise
    finally:
        session.close()


def statements_of(sql: str) -> list[Statement]:
    if "\0" in sql:
        raise JobError("the SQL holds a NUL character, which Postgres cannot take")
    try:
        statements = split(sql)
    except UnclosedError as error:
        raise JobError(str(error)) from None
    for number, statement in enumerate(statements, 1):
        if COPY_IN.match(statement.text):
            raise JobError(
                f"statement {number}, line {statement.line}: COPY FROM STDIN has nothing to read. "
                "Load the data with psql in a bash job"
            )
    return statements


def transaction_for(statements: list[Statement], wanted: bool | None) -> tuple[bool, str]:
    """Whether the script gets one transaction, and how the log says so."""
    if wanted is False:
        return False, "with no transaction around it"
    for number, statement in enumerate(statements, 1):
        if statement.outside_transaction or statement.controls_transaction:
            why = f"statement {number}, line {statement.line}, " + (
                "cannot run in one" if statement.outside_transaction else "begins or ends one"
            )
            if wanted:
                raise JobError(f"`transaction: true` asks for one transaction, but {why}")
            return False, f"with no transaction around it, since {why}"
    return True, "in one transaction"


async def prepare(context: Context, session: Session) -> None:
    try:
        await session.set_up(context.run_log.say)
        if context.work.supersedes:
            await session.end_others(context.work.supersedes)
    except BROKEN as error:
        raise JobError(f"cannot prepare the database session: {described(error)}") from None


class Batch:
    def __init__(
        self,
        context: Context,
        session: Session,
        statements: list[Statement],
        table: TableWriter | None,
    ) -> None:
        self._say = context.run_log.say
        self._session = session
        self._statements = statements
        self._table = table
        # A closing COMMIT does not hide the table before it.
        self._last = next((s for s in reversed(statements) if not s.controls_transaction), None)

    async def run(self, *, atomic: bool) -> None:
        for number, statement in enumerate(self._statements, 1):
            try:
                if atomic and number == 1:
                    await self._session.execute("BEGIN")
                await self._one(number, statement)
            except BROKEN as error:
                self._explain(error, atomic=atomic, done=number - 1)
                place = f"statement {number}, line {line_of(error, statement)}"
                raise JobError(f"{place}: {described(error)}") from None
        if self._session.in_transaction and not atomic:
            raise JobError("the script's last transaction has no COMMIT, so it was rolled back")
        if self._session.in_transaction:
            await self._commit()

    async def _one(self, number: int, statement: Statement) -> None:
        started = time.monotonic()
        if self._table is not None and statement is self._last:
            alone = statement.outside_transaction or CALL.match(statement.text) is not None
            status = await self._session.fetch(statement.text, self._table, alone=alone)
        else:
            status = with_rows(await self._session.execute(statement.text))
        took = (time.monotonic() - started) * 1000
        self._say(f"Statement {number}, line {statement.line}: {status} ({took:,.0f} ms)")

    async def _commit(self) -> None:
        """A stop that comes now waits a little, so that a commit is not called stopped."""
        commit = asyncio.create_task(self._session.execute("COMMIT"))
        try:
            await asyncio.wait([commit])
        except asyncio.CancelledError:
            await asyncio.wait([commit], timeout=CANCEL_PATIENCE)
            if commit.cancel():
                raise
        try:
            commit.result()
        except BROKEN as error:
            unknown = "" if refused(error) else " It may or may not have been committed."
            raise JobError(f"COMMIT: {described(error)}{unknown}") from None

    def _explain(self, error: Exception, *, atomic: bool, done: int) -> None:
        self._say(f"ERROR: {described(error)}")
        if where := getattr(error, "context", None):
            self._say(f"CONTEXT: {where}")
        if atomic:
            self._say("Rolled back: the script has changed nothing.")
        elif done:
            self._say("What the earlier statements committed stays.")


def with_rows(status: str) -> str:
    """`INSERT 0 3` as `INSERT, 3 rows`."""
    command, _, count = status.rpartition(" ")
    if not count.isdigit():
        return status
    return f"{command.removesuffix(' 0')}, {int(count):,} row{'' if count == '1' else 's'}"


def refused(error: Exception) -> bool:
    """Whether the server itself said it."""
    return getattr(error, "severity", None) is not None


def line_of(error: Exception, statement: Statement) -> int:
    position = int(getattr(error, "position", None) or 0)
    return statement.line + statement.text.count("\n", 0, max(position - 1, 0))


def described(error: Exception) -> str:
    if not refused(error):
        lost = isinstance(error, OSError | asyncpg.ConnectionDoesNotExistError)
        return "the connection to the database was lost." if lost else str(error).partition("\n")[0]
    parts = [getattr(error, field, None) for field in ("message", "detail", "hint")]
    needs_none = asyncpg.InvalidTransactionTerminationError | asyncpg.ActiveSQLTransactionError
    if isinstance(error, needs_none):
        parts.append("Give the job `transaction: false`.")
    return "\n".join(filter(None, parts))
