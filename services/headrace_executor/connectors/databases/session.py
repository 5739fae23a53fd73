"""What can be asked of a session, on any database?"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

from headrace.sqltext.dialects import Dialect
from headrace.sqltext.statements import Statement
from headrace_executor.connectors.cells import cell_reader
from headrace_executor.connectors.databases.address import Address
from headrace_executor.connectors.databases.columns import Column, Kind, Row
from headrace_executor.tables import TableWriter

CANCEL_PATIENCE = 2.0
END_PATIENCE = 30.0
END_INTERVAL = 0.05


class Status(NamedTuple):
    command: str = ""
    """As the database names it, if it does."""
    rows: int | None = None


class Rows(NamedTuple):
    columns: list[Column]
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

    @abstractmethod
    async def version(self) -> str:
        """The server's name and version."""

    @property
    @abstractmethod
    def in_transaction(self) -> bool: ...

    @abstractmethod
    async def execute(self, sql: str) -> Status:
        """Run one statement. Any rows are dropped as they arrive."""

    @abstractmethod
    def query(self, sql: str, most: int | None = None) -> AbstractAsyncContextManager[Rows]:
        """Stream one statement's rows. The session can do nothing else meanwhile.

        `most` promises that no more will be fetched.
        """

    @abstractmethod
    async def insert(self, into: str, kinds: Sequence[Kind], rows: Sequence[Row]) -> None:
        """Add rows of text. `into` is SQL: a table, and its columns in parentheses."""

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

    @abstractmethod
    async def end_others(self, names: list[str]) -> bool:
        """End the sessions of these attempts. False if this database cannot find them."""

    @abstractmethod
    async def stop(self) -> bool:
        """Close it. Whether the database has confirmed that nothing of it runs any more."""

    @abstractmethod
    async def close(self) -> None:
        """What was not committed is rolled back."""

    async def rows_of(self, sql: str) -> list[Row]:
        """All of a small result."""
        found: list[Row] = []
        async with self.query(sql) as rows:
            while rows.columns and (batch := await rows.fetch(1000)):
                found += batch
        return found

    async def fill(self, table: TableWriter, statement: Statement) -> Status | None:
        """Fetch no more than the table wants. The status is of a statement that gives none."""
        async with self.query(statement.text, table.limit + 1) as rows:
            if not rows.columns:
                return rows.status
            table.begin([(column.name, column.type) for column in rows.columns])
            readers = [cell_reader(column.kind) for column in rows.columns]
            while wanted := table.wanted():
                batch = await rows.fetch(wanted)
                pairs = (zip(readers, row, strict=True) for row in batch)
                table.add([[None if v is None else read(v) for read, v in row] for row in pairs])
                if len(batch) < wanted:
                    break
        return None
