"""SSH connections. One to a Node is opened again when it breaks."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import asyncssh

from headrace.definitions.fields import format_duration
from headrace.definitions.kinds.node import Node
from headrace.service.cancellation import cancellable
from headrace_executor.errors import JobError, JobLost
from headrace_executor.ssh.login import Login, cause_of, sign_in

T = TypeVar("T")
Connection = asyncssh.SSHClientConnection

CONNECTION_ERRORS = (
    OSError,
    asyncssh.DisconnectError,
    asyncssh.ChannelOpenError,
    asyncssh.SFTPConnectionLost,
)
FIRST_TRIES = 8
FIRST_PAUSE = 0.1
LONGEST_PAUSE = 3.0


async def connect(login: Login) -> Connection:
    for tries in range(FIRST_TRIES):
        try:
            return await sign_in(login)
        except CONNECTION_ERRORS as error:
            cause = cause_of(error)
            # sshd hangs up on some of those who sign in at the same moment.
            if not isinstance(error, asyncssh.ConnectionLost | ConnectionResetError):
                break
        await asyncio.sleep(min(FIRST_PAUSE * 2**tries, LONGEST_PAUSE))
    raise JobError(f"cannot reach {login.title} at {login.host}:{login.port}: {cause}")


class NodeConnection:
    def __init__(self, node: Node, say: Callable[[str], None]) -> None:
        self._node = node
        self._login = Login(
            f'node "{node.name}"',
            node.host,
            node.port,
            node.user,
            node.key,
            node.password,
            node.host_key,
        )
        self._say = say
        self._connection: Connection | None = None

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    async def open(self) -> None:
        self._connection = await connect(self._login)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.abort()
            self._connection = None

    async def do(self, step: Callable[[Connection], Coroutine[Any, Any, T]]) -> T:
        """The step may be cut anywhere and begun again, so it must be safe to repeat."""
        while True:
            self._connection = self._connection or await self._reconnect()
            try:
                return await cancellable(step(self._connection))
            except CONNECTION_ERRORS as error:
                if not self._connection.is_closed():
                    raise JobError(f'node "{self._node.name}": {cause_of(error)}') from None
                self.close()
                self._say("The connection to the node broke. Connecting again.")

    async def _reconnect(self) -> Connection:
        timeout, pause = self._node.reconnect_timeout, FIRST_PAUSE
        deadline = time.monotonic() + timeout.total_seconds()
        while True:
            try:
                return await sign_in(self._login)
            except (*CONNECTION_ERRORS, JobError) as error:
                if time.monotonic() > deadline:
                    raise JobLost(
                        f'node "{self._node.name}" was out of reach for '
                        f"{format_duration(timeout)}: {cause_of(error)}"
                    ) from None
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)
