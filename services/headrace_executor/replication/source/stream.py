"""The stream of a slot's changes.

asyncpg signs in, but does not know the part of the protocol that streams. So once the connection
is set up, its transport is handed to `Stream`.
"""

import asyncio
import contextlib
import struct
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import cast

from headrace_executor.databases.connect import connected
from headrace_executor.databases.generic.address import Address
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.postgres.session import FROM_JDBC, PostgresSession
from headrace_executor.runtime.context import Context
from headrace_executor.waits import wait_for

# Values are printed by the session that reads them, so all that read the source have these.
SETTINGS = """
    SET IntervalStyle = postgres; SET extra_float_digits = 3; SET bytea_output = hex;
    SET TimeZone = UTC; SET row_security = off; SET synchronous_commit = local;
    SET default_transaction_read_only = off; SET default_transaction_isolation = 'read committed';
    SET statement_timeout = 0; SET idle_session_timeout = 0; SET jit = off
"""
START = """START_REPLICATION SLOT {slot} LOGICAL {lsn}
    (proto_version '1', publication_names '{slot}', messages 'true')"""
STATUS = struct.Struct(">cIcQQQQ?")
STATUS_INTERVAL = 5.0
MOST_BUFFERED = 8 * 1024 * 1024
# The server sends each change by itself, and reading each by itself costs more than decoding it.
SMALL_READ, GATHERING = 32 * 1024, 0.005


def lsn_text(lsn: int) -> str:
    return f"{lsn >> 32:X}/{lsn % 2**32:X}"


@contextlib.asynccontextmanager
async def replication_session(context: Context, address: Address) -> AsyncIterator[PostgresSession]:
    """It takes only `execute`."""
    options = address.options
    if address.jdbc_url:
        kept = {key: options[key] for key in options if key.startswith(("ssl", "connect_timeout"))}
        options = kept | {ours: options[key] for key, ours in FROM_JDBC.items() if key in options}
    address = replace(address, jdbc_url="", options=options | {"replication": "database"})
    async with connected(context, address) as session:
        await session.execute(f"{SETTINGS}; SET wal_sender_timeout = '2min'")
        yield cast(PostgresSession, session)


class Stream(asyncio.Protocol):
    def __init__(self, session: PostgresSession, slot: str, lsn: int) -> None:
        self._transport: asyncio.Transport = session.link._transport  # type: ignore[attr-defined]
        self._loop = asyncio.get_running_loop()
        self._pieces: list[bytes] = []
        self._size = self._confirmed = 0
        self._wanted = 1
        self._is_lost = False
        self._arrived = asyncio.Event()
        self._driver = self._transport.get_protocol()
        self._transport.set_protocol(self)
        command = START.format(slot=slot, lsn=lsn_text(lsn)).encode()
        self._transport.write(b"Q%b%b\0" % ((len(command) + 5).to_bytes(4), command))
        self._timer = self._loop.call_later(STATUS_INTERVAL, self._keep_alive)

    def data_received(self, data: bytes) -> None:
        self._pieces.append(data)
        self._size += len(data)
        if self._size >= self._wanted:
            self._arrived.set()
        if self._is_full or len(data) < SMALL_READ:
            self._transport.pause_reading()
            self._loop.call_later(GATHERING, self._resume)

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_lost = True
        self._arrived.set()

    async def read(self, least: int, seconds: float) -> list[bytes]:
        """At least so many bytes, or none if that time has passed."""
        self._wanted = least
        if self._size < least and not self._is_lost:
            self._arrived.clear()
            self._resume()
            await wait_for(self._arrived, seconds)
        else:
            await asyncio.sleep(0)
        if self._size < least:
            if self._is_lost:
                raise DatabaseError("the connection to the source was lost", refused=False)
            return []
        was_full, count, taken = self._is_full, 0, 0
        while count < len(self._pieces) and taken < max(least, MOST_BUFFERED // 32):
            taken, count = taken + len(self._pieces[count]), count + 1
        pieces, self._pieces = self._pieces[:count], self._pieces[count:]
        self._size, self._wanted = self._size - taken, 1
        if was_full:
            self._resume()
        return pieces

    def confirm(self, lsn: int) -> None:
        """Lets the source forget what came before it."""
        self._confirmed = lsn
        self._send_status(wants_answer=False)

    def close(self) -> None:
        self._timer.cancel()
        self._transport.abort()
        self._driver.connection_lost(None)

    @property
    def _is_full(self) -> bool:
        return self._size >= max(MOST_BUFFERED, self._wanted)

    def _resume(self) -> None:
        if not (self._is_full or self._transport.is_closing()):
            self._transport.resume_reading()

    def _keep_alive(self) -> None:
        """The answer says how far the source has read, even if all of that was of other tables."""
        self._send_status(wants_answer=not self._is_full)
        self._timer = self._loop.call_later(STATUS_INTERVAL, self._keep_alive)

    def _send_status(self, *, wants_answer: bool) -> None:
        if not self._transport.is_closing():
            lsn = self._confirmed
            status = STATUS.pack(b"d", STATUS.size - 1, b"r", lsn, lsn, lsn, 0, wants_answer)
            self._transport.write(status)
