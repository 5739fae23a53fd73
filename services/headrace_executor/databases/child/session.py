"""A session whose driver runs in a child process, with the rights of the jobs' user.

Such drivers block, read local files or run uploaded code. The child is `child_main.py`, and the
two speak JSON, since nothing that it says may be trusted.
"""

import asyncio
import contextlib
import dataclasses
import os
import socket
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from headrace.sqltext.dialects import in_sql_mode
from headrace.sqltext.statements import Statement
from headrace_executor.databases.child.frames import HEADER, LARGEST, framed
from headrace_executor.databases.generic.address import Address
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.lock_waits import LockWait
from headrace_executor.databases.generic.session import (
    CANCEL_PATIENCE,
    END_PATIENCE,
    Rows,
    Session,
    Status,
    handle_of,
)
from headrace_executor.databases.sql_analysis.effects import may_hide_a_function
from headrace_executor.errors import JobError
from headrace_executor.output.result_columns import ResultColumn, ResultKind, Row
from headrace_executor.places.file_fetcher import fetch_file
from headrace_executor.processes.lifecycle import Command
from headrace_executor.runtime.context import Context
from headrace_executor.waits import uninterrupted

MAIN = "headrace_executor.databases.child_main"
KEPT_OF_STDERR = 2000


class Child:
    """The process, and the requests that it answers one at a time."""

    def __init__(self, say: Callable[[str], None], lock_wait: LockWait) -> None:
        self.state: dict[str, Any] = {}
        """What the driver last said of itself."""
        self._say = say
        self._lock_wait = lock_wait
        self._telling: asyncio.Task[list[str]] | None = None
        self._stderr = b""
        self._gone = ""
        self._answers: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    async def start(self, context: Context, address: Address, folder: Path) -> None:
        engine, way = address.dialect.name, "jar" if address.driver else "own"
        processes = context.machine.processes
        ours, self._theirs = socket.socketpair()
        self._reader, self._writer = await asyncio.open_unix_connection(sock=ours)
        user = processes.user
        command = Command(
            [sys.executable, "-I", "-m", MAIN, engine, way, str(user.uid), str(user.gid)],
            folder,
            self._keep,
            self._keep,
            context.retried,
            user.environment(Path("/nonexistent")) | {"JAVA_HOME": os.environ.get("JAVA_HOME", "")},
            trusted=True,
            channel=self._theirs.fileno(),
        )
        warm = partial(context.machine.warm_commands.run, processes)
        run = processes.run if address.driver else warm  # Java cannot be forked
        self._process = asyncio.create_task(run(command))
        self._process.add_done_callback(lambda _: self._theirs.close())
        self._listener = asyncio.create_task(self._listen())

    @property
    def socket_handle(self) -> int:
        return handle_of(self._writer.transport)

    async def ask(self, request: str, *arguments: object) -> Any:
        if self._gone:
            raise DatabaseError(self._gone, refused=False)
        if not self._listener.done():
            self._writer.write(framed([request, arguments]))
        try:
            answer = await self._answers.get()
        except asyncio.CancelledError:
            self._gone = "the session was stopped"  # or the next request would get this answer
            raise
        if "gone" in answer:
            self._gone = str(answer["gone"])
            raise DatabaseError(self._gone, refused=False)
        self.state = answer["state"]
        if error := answer.get("error"):
            raise DatabaseError(str(error[0]), refused=bool(error[1]), lines=int(error[2]))
        return answer["value"]

    async def end(self, patience: float) -> bool:
        """Whether the driver has stopped its statement and closed. The process is gone anyway."""
        with contextlib.suppress(OSError, RuntimeError):
            self._writer.write_eof()
        await asyncio.wait([self._process], timeout=patience)
        self._process.cancel()
        await asyncio.wait([self._process])
        self._listener.cancel()
        if self._telling:
            self._telling.cancel()
        self._writer.close()
        failed = self._process.cancelled() or self._process.exception()
        return not failed and self._process.result().status == 0

    def _keep(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-KEPT_OF_STDERR:]

    def _tell(self, holders: list[str]) -> None:
        if self._telling:
            self._telling.cancel()
        self._telling = asyncio.create_task(self._lock_wait.tell(holders))

    async def _listen(self) -> None:
        try:
            while (size := HEADER.unpack(await self._reader.readexactly(HEADER.size))[0]) < LARGEST:
                message = orjson.loads(await self._reader.readexactly(size))
                if "notice" in message:
                    self._say(str(message["notice"]))
                elif "holders" in message:
                    self._tell(list(map(str, message["holders"])))
                else:
                    self._answers.put_nowait(message)
            why = f"the rows of one batch take more than {LARGEST >> 20} MiB, which is the limit"
        except (OSError, EOFError, ValueError, TypeError):
            last = self._stderr.decode(errors="replace").strip().rpartition("\n")[2]
            why = f"the driver's process has died. {last or 'Did it run out of memory?'}"
        self._answers.put_nowait({"gone": why})


class ChildSession(Session):
    def __init__(self, address: Address, name: str, child: Child, folder: Path) -> None:
        super().__init__(address, name)
        self.folder = folder
        """The child's own, where it can read what is put there."""
        self.cleanup = contextlib.AsyncExitStack()
        self._child = child
        self._embedded = address.dialect.in_file

    async def ask(self, request: str, *arguments: object) -> Any:
        value = await self._child.ask(request, *arguments)
        self.transactional = bool(self._child.state["transactional"])
        if (sql_mode := self._child.state["sql_mode"]) is not None:
            self.dialect = in_sql_mode(sql_mode)
        return value

    async def version(self) -> str:
        return str(await self.ask("version"))

    @property
    def in_transaction(self) -> bool:
        return bool(self._child.state["in_transaction"])

    @property
    def socket_handle(self) -> int:
        return self._child.socket_handle

    async def execute(self, sql: str) -> Status:
        return Status(rows=await self.ask("execute", sql))

    @contextlib.asynccontextmanager
    async def query(self, sql: str, most: int | None = None) -> AsyncIterator[Rows]:
        async def fetch(count: int) -> Sequence[Row]:
            rows: Sequence[Row] = await self.ask("fetch", count)
            return rows

        described, count = await self.ask("open", sql, most)
        columns = [
            ResultColumn(name, type_, ResultKind(kind), *rest)
            for name, type_, kind, *rest in described
        ]
        yield Rows(columns, fetch, Status(rows=count))
        await self.ask("finish")

    async def writing_functions(self, statements: list[Statement]) -> set[str]:
        """JDBC does not tell which of a database's stored functions only read."""
        if self.dialect.is_guessed and self.transactional and may_hide_a_function(statements):
            return {str(name).upper() for name in await self.ask("stored_functions")}
        return await super().writing_functions(statements)

    async def insert(self, into: str, kinds: Sequence[ResultKind], rows: Sequence[Row]) -> None:
        await self.ask("insert", into, kinds, rows)

    async def begin(self) -> None:
        await self.ask("begin")

    async def commit(self) -> None:
        await self.ask("commit")

    async def rollback(self) -> None:
        await self.ask("rollback")

    async def end_others(self, names: list[str]) -> bool:
        # The statements of a database in a file have died with the process that ran them.
        return self._embedded or bool(await self.ask("end_others", names))

    async def stop(self) -> bool:
        patience = CANCEL_PATIENCE if self._embedded else END_PATIENCE
        return await self._child.end(patience) or self._embedded

    async def close(self) -> None:
        await self._child.end(END_PATIENCE)
        await self.cleanup.aclose()


async def connect_child(context: Context, address: Address) -> ChildSession:
    async with contextlib.AsyncExitStack() as cleanup:
        work_folders = context.machine.processes.work_folders
        await cleanup.enter_async_context(context.workspace_turn(joins=True))  # a poll has none yet
        folder = await cleanup.enter_async_context(
            work_folders.for_job("session", context.work.name)
        )
        jar = address.driver and str(
            await fetch_file(context, address.driver, folder, for_java=True)
        )
        child = Child(context.run_log.say, LockWait(context, address.connection))
        await child.start(context, address, folder)
        session = ChildSession(address, context.work.name, child, folder)
        try:
            given = dataclasses.replace(address, driver=jar)
            must_exist = context.work.probe or context.action == "settle"
            await session.ask("connect", given, context.work.name, must_exist)
        except BaseException as error:
            await uninterrupted(child.end(0))
            if isinstance(error, JobError):
                raise address.unreachable(str(error)) from None
            raise
        session.cleanup = cleanup.pop_all()
    return session
