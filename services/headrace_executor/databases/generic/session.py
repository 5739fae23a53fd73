"""The interface of a session, on any database."""

from abc import ABC, abstractmethod
from asyncio import BaseTransport
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack
from typing import NamedTuple

from headrace.sqltext.dialect import Dialect
from headrace.sqltext.statements import Statement
from headrace_executor.databases.generic.address import Address
from headrace_executor.databases.sql_analysis.effects import Effects, may_hide_a_function
from headrace_executor.output.result_columns import ResultColumn, ResultKind, Row
from headrace_executor.output.tables import TableWriter

CANCEL_PATIENCE = 2.0
END_PATIENCE = 30.0
END_INTERVAL = 0.05


class Status(NamedTuple):
    command: str = ""
    """As the database names it, if it does."""
    rows: int | None = None


class Rows(NamedTuple):
    columns: list[ResultColumn]
    """Empty for a statement that gives no table."""
    fetch: Callable[[int], Awaitable[Sequence[Row]]]
    """The next rows, as text (see `Kind`). Fewer than were asked for are the last."""
    status: Status = Status()
    """Of a statement that gives no table."""


class Session(ABC):
    """Statements commit by themselves, but between `begin` and `commit`.

    Every method raises DatabaseError, whatever the driver. `PostgresSession.link` and
    `MysqlSession.link` are the drivers' own connections, and `translating()` does the same for
    calls to them.
    """

    transactional = True
    """Whether `begin` can be used at all."""

    def __init__(self, address: Address, name: str) -> None:
        self.address = address
        self.name = name
        self.dialect: Dialect = address.dialect
        """As this session reads SQL now, which on MySQL depends on its `sql_mode`."""
        self.guarded = ExitStack()
        """Ends the guard's watch of its socket."""
        self.is_guarded = False

    @abstractmethod
    async def version(self) -> str:
        """The server's name and version."""

    @property
    @abstractmethod
    def in_transaction(self) -> bool: ...

    @property
    @abstractmethod
    def socket_handle(self) -> int:
        """Cutting it ends the session. Negative if it is closed."""

    @abstractmethod
    async def execute(self, sql: str) -> Status:
        """Run one statement. Any rows are dropped as they arrive."""

    @abstractmethod
    def query(self, sql: str, most: int | None = None) -> AbstractAsyncContextManager[Rows]:
        """Stream one statement's rows. The session can do nothing else meanwhile.

        `most` promises that no more will be fetched.
        """

    async def insert(self, into: str, kinds: Sequence[ResultKind], rows: Sequence[Row]) -> None:
        """Add rows of text. `into` is SQL: a table, and its columns in parentheses.

        Only a database whose writer has no faster way needs it.
        """
        raise NotImplementedError

    async def begin(self) -> None:
        await self.execute("BEGIN")

    async def commit(self) -> None:
        await self.execute("COMMIT")

    async def rollback(self) -> None:
        await self.execute("ROLLBACK")

    async def undo(self) -> bool:
        """Roll back after a failure. Whether that has undone all that followed `begin`."""
        if self.in_transaction:
            await self.rollback()
        return True

    async def writing_functions(self, statements: list[Statement]) -> set[str]:
        """In upper case: the stored functions by which a query among these could write."""
        question = self.dialect.writing_functions
        if not (question and may_hide_a_function(statements)):
            return set()
        return {str(name).upper() for (name,) in await self.rows_of(question)}

    async def irreversible(self, statements: list[Statement]) -> set[Statement]:
        """Those that write to a table which knows no transactions."""
        return set()

    async def lock_holders(self) -> list[str]:
        """In words: whom the attempt's other sessions wait for."""
        return []

    @abstractmethod
    async def end_others(self, names: list[str]) -> bool:
        """End the sessions of these attempts. False if this database cannot find them."""

    @abstractmethod
    async def stop(self) -> bool:
        """Close it. Whether the database has confirmed that nothing of it runs any more."""

    @abstractmethod
    async def close(self) -> None:
        """What was not committed is rolled back."""

    def set_aside(self) -> bool:
        """In place of `close`, if it returns true: another job may then get it."""
        return False

    async def rows_of(self, sql: str) -> list[Row]:
        """All of a small result."""
        found: list[Row] = []
        async with self.query(sql) as rows:
            while rows.columns and (batch := await rows.fetch(1000)):
                found += batch
        return found

    async def fill(self, table: TableWriter, statement: Statement) -> Status | None:
        """Fetch no more than the table wants. The status is of a statement that gives none."""
        runs_on = await self._could_be_cut_short(statement)
        async with self.query(statement.text, None if runs_on else table.limit + 1) as rows:
            if not rows.columns:
                return rows.status
            table.begin([(column.name, column.type) for column in rows.columns])
            await table.fill(rows.columns, rows.fetch)
            while runs_on and await rows.fetch(1000):
                pass
        return None

    async def _could_be_cut_short(self, statement: Statement) -> bool:
        """A JDBC driver would end it with its table. A batch's changes would get the limit."""
        if not self.address.driver:
            return False
        effects = Effects(await self.writing_functions([statement]))
        return self.dialect.has_batches or effects.may_write(statement, self.dialect)


def handle_of(transport: BaseTransport | None) -> int:
    connected = transport and not transport.is_closing() and transport.get_extra_info("socket")
    return int(connected.fileno()) if connected else -1
