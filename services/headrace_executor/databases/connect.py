"""How a job gets a session on one of its connections, and is sure to leave nothing running."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Sequence

from headrace.service.cancellation import is_cancelling
from headrace_executor.databases.child.session import connect_child
from headrace_executor.databases.generic.address import Address, address_of
from headrace_executor.databases.generic.errors import DatabaseFullError
from headrace_executor.databases.generic.lock_waits import LockWait
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.registry import engine_of
from headrace_executor.runtime.context import Context
from headrace_executor.waits import uninterrupted

# A full database may soon have room: another job's look for locks, or its last session, is ending.
PAUSES_FOR_ROOM = (0.1, 0.2, 0.4, 0.8, 1.5, 2.0)
UNCONFIRMED = "the database could not be reached to confirm that its statement has ended"


def address_for(context: Context, connection: str) -> Address:
    """`connection` is the text that names it in the job, as written."""
    address = address_of(context.connection(connection))
    context.hide_password(address.password)
    return address


@contextlib.asynccontextmanager
async def open_session(context: Context, connection: str) -> AsyncIterator[Session]:
    """A session that bears the attempt's name, once those of its lost attempts have been ended.

    A job may open several. If it is cancelled, the cancellation comes out only when the database
    has stopped the session's statement.
    """
    address = address_for(context, connection)
    async with connected(context, address, PAUSES_FOR_ROOM) as session:
        try:
            with watching_locks(context, address):
                if (lost := context.work.supersedes) and not await session.end_others(lost):
                    context.run_log.say(
                        "This database cannot be asked to end a lost attempt's statement."
                    )
                yield session
        except BaseException as error:
            # Cleaning up after a cancellation may raise something else in its place.
            if not (isinstance(error, asyncio.CancelledError) or is_cancelling()):
                raise
            if not await uninterrupted(session.stop()):
                raise asyncio.CancelledError(UNCONFIRMED) from None
            if isinstance(error, asyncio.CancelledError):
                raise
            raise asyncio.CancelledError from error


async def new_session(context: Context, address: Address, pauses: Sequence[float]) -> Session:
    engine = engine_of(address.dialect)
    connect = await engine.imported(engine.connector) if is_in_process(address) else connect_child
    for pause in pauses:
        with contextlib.suppress(DatabaseFullError):
            return await connect(context, address)
        await asyncio.sleep(pause)
    return await connect(context, address)


@contextlib.asynccontextmanager
async def connected(
    context: Context, address: Address, pauses: Sequence[float] = ()
) -> AsyncIterator[Session]:
    session = await new_session(context, address, pauses)
    with contextlib.ExitStack() as guarded:
        try:
            if (handle := session.socket_handle) >= 0:
                guarded.enter_context(context.machine.processes.guard.watching(handle))
            yield session
        finally:
            await uninterrupted(session.close())


@contextlib.contextmanager
def watching_locks(context: Context, address: Address) -> Iterator[None]:
    """Once for all of an attempt's sessions there. A driver of a file tells by itself."""
    if not is_in_process(address) or address.connection in context.lock_watches:
        yield
        return
    context.lock_watches.add(address.connection)
    wait = LockWait(context, address.connection)
    watcher = asyncio.create_task(wait.watch(lambda: connected(context, address)))
    try:
        yield
    finally:
        watcher.cancel()
        context.lock_watches.remove(address.connection)


def is_in_process(address: Address) -> bool:
    return engine_of(address.dialect).in_process and not address.driver
