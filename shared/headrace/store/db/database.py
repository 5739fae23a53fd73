"""A service's connections to Postgres, and the notifications by which services wake each other."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import asyncpg
import structlog

from headrace.service.cancellation import CLEAN_UP_PATIENCE, is_cancelling, keeping_cancellation
from headrace.store.db.connection import CONNECT_TIMEOUT, connect
from headrace.store.db.query import Db

WORK = "headrace_work"  # there is a new run or command
TIMERS = "timers"  # as its payload: an attempt has fallen due
CONNECTIONS = "connections"  # or: a limited connection may have a place to give
WATCHES = "watches"  # or: a watch has fallen due
UPSTREAM = "upstream"  # or: an update has reached an input of `upstream`
SCHEDULES = "headrace_schedules"  # a schedule has a new due time
PROGRESS = "headrace_progress"  # the run in the payload has ended, or taken a command
RECONNECT_PAUSE = 0.25
LISTENER_CHECK = 5.0
USES_OF_A_PLAN = 500

# What is raised while Postgres is away or in trouble: the same work can succeed later.
OUTAGES = (
    OSError,
    asyncpg.ConnectionDoesNotExistError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.InsufficientResourcesError,
    asyncpg.OperatorInterventionError,
    asyncpg.PostgresConnectionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.TransactionRollbackError,
)

log = structlog.get_logger()

if TYPE_CHECKING:
    PlainConnection = asyncpg.Connection[asyncpg.Record]
else:
    PlainConnection = asyncpg.Connection


class NotCommittedError(Exception):
    """A transaction's block ended well, yet nothing that it wrote was kept."""


class CheckedConnection(PlainConnection):
    """Watches how transactions and savepoints end, whoever began them."""

    async def execute(self, query: str, *args: Any, **options: Any) -> str:
        if query.startswith("ROLLBACK") and is_cancelling():
            return await self._roll_back_or_close(query)
        status = await super().execute(query, *args, **options)
        # This is how Postgres answers the COMMIT of a failed transaction, with no error.
        if status == "ROLLBACK" and query.upper().startswith("COMMIT"):
            raise NotCommittedError(
                "the transaction was rolled back, since a statement in it failed and its error "
                "was caught; let the error out, or put that statement in a savepoint"
            )
        return status

    async def _roll_back_or_close(self, query: str) -> str:
        try:
            async with asyncio.timeout(CLEAN_UP_PATIENCE):
                return await super().execute(query)
        except BaseException:
            self.terminate()
            raise


class Database:
    def __init__(self, url: str, service: str, size: int, **session: str) -> None:
        self.url = url
        self.reachable = False
        self.mark: int | None = None
        """An advisory lock that it shares for as long as it listens."""
        self._uses: WeakKeyDictionary[Db, int] = WeakKeyDictionary()
        self._session = {"application_name": f"headrace-{service}", "jit": "off", **session}
        self._pool = asyncpg.create_pool(
            url,
            min_size=0,
            max_size=size,
            connect=partial(connect, settings=self._session),
            max_cached_statement_lifetime=0,
            reset=self._release,
            connection_class=CheckedConnection,
        )

    async def __aenter__(self) -> "Database":
        await self._pool
        return self

    async def __aexit__(self, *_: object) -> None:
        self._pool.terminate()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Db]:
        """A block that is cancelled ends as cancelled, and waits for no frozen server."""
        with keeping_cancellation():
            db = await self._pool.acquire()
            try:
                yield db
            finally:
                patience = CLEAN_UP_PATIENCE if is_cancelling() else None
                await self._pool.release(db, timeout=patience)

    @asynccontextmanager
    async def transaction(self, *, snapshot: bool = False) -> AsyncIterator[Db]:
        """The block is left without an error only if its work was committed."""
        isolation = "repeatable_read" if snapshot else "read_committed"
        async with self.connection() as db, db.transaction(isolation=isolation):  # type: ignore[arg-type]
            yield db

    async def listen(self, channel: str, notified: Callable[[str | None], None]) -> None:
        """Pass on each payload, and None after each gap in which some may have been missed."""
        while True:
            try:
                with keeping_cancellation():
                    await self._listen_once(channel, notified)
            except (*OUTAGES, asyncpg.PostgresError) as error:
                if self.reachable:
                    log.warning("lost the database", error=repr(error))
            self.reachable = False
            await asyncio.sleep(RECONNECT_PAUSE)

    async def _release(self, db: Db) -> None:
        """Nothing sets session state, so a connection goes back without a round trip.

        Now and then its plans go, since one made for a tiny table may scan all of a grown one.
        """
        self._uses[db] = uses = self._uses.get(db, 0) + 1
        if uses % USES_OF_A_PLAN == 0:
            await db.execute("discard plans")

    async def _listen_once(self, channel: str, notified: Callable[[str | None], None]) -> None:
        db = await connect(self.url, self._session)
        closed = asyncio.get_running_loop().create_future()
        try:
            db.add_termination_listener(lambda _: closed.set_result(None))
            if self.mark:
                await db.execute("select pg_advisory_lock_shared($1)", self.mark)
            await db.add_listener(channel, lambda *details: notified(str(details[-1])))
            self.reachable = True
            notified(None)
            while True:  # a connection that a network fault has cut says nothing by itself
                await asyncio.wait([closed], timeout=LISTENER_CHECK)
                await db.execute("select", timeout=CONNECT_TIMEOUT)
        finally:
            db.terminate()
