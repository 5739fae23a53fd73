"""A round's connection to the source's log, which can be replaced on the way."""

import contextlib

from headrace_executor.databases.generic.address import Address
from headrace_executor.replication.source.slot import Slot
from headrace_executor.replication.source.stream import Stream, replication_session
from headrace_executor.runtime.context import Context


class Log:
    stream: Stream

    def __init__(self, context: Context, address: Address, slot: Slot) -> None:
        self._context, self._address, self._slot = context, address, slot
        self._open = contextlib.AsyncExitStack()

    async def connect(self) -> None:
        opening = replication_session(self._context, self._address)
        self._session = await self._open.enter_async_context(opening)

    def start(self, lsn: int) -> None:
        self.stream = Stream(self._session, self._slot.name, lsn)
        self._open.callback(self.stream.close)

    async def reconnect(self, lsn: int) -> None:
        """The new connection knows nothing of the transactions that committed before it."""
        await self.aclose()
        await self._slot.free()
        await self.connect()
        self.start(lsn)

    async def aclose(self) -> None:
        await self._open.aclose()
