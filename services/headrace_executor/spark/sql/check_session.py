"""Spark as a session that only answers small queries, which is all that checks need."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.kinds.connection import Connection
from headrace.service.cancellation import is_cancelling
from headrace.sqltext.dialects import SPARK
from headrace.sqltext.statements import Statement
from headrace_executor.databases.generic.address import Address
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Rows, Session, Status
from headrace_executor.errors import JobError
from headrace_executor.output.result_columns import ResultKind, Row, column_by_pattern
from headrace_executor.output.tables import TableWriter
from headrace_executor.runtime.context import Context
from headrace_executor.spark.application import Application
from headrace_executor.spark.launch import launch_here
from headrace_executor.spark.sql.functions import CODE
from headrace_executor.spark.sql.script import TIME_ZONE, add_rows
from headrace_executor.waits import uninterrupted

KINDS = {
    r"boolean": ResultKind.BOOLEAN,
    r"tinyint|smallint|int|bigint": ResultKind.INTEGER,
    r"decimal.*|float|double": ResultKind.DECIMAL,
}
MOST_ROWS = 100
SECONDS_TO_END = 30.0

Answer = tuple[list[tuple[str, str]], list[str]]
"""The columns with their types, and the rows as `driver.sql.cells` writes them."""
Ask = Callable[[str, int], Awaitable[Answer]]


class CheckSession(Session):
    transactional = False

    def __init__(self, connection: str, ask: Ask) -> None:
        super().__init__(Address(connection, SPARK), "")
        self._ask = ask

    @contextlib.asynccontextmanager
    async def query(self, sql: str, most: int | None = None) -> AsyncIterator[Rows]:
        columns, found = await self._ask(sql, most or MOST_ROWS)
        rows = ([c if c is None else str(c) for c in orjson.loads(row).values()] for row in found)

        async def fetch(count: int) -> Sequence[Row]:
            return list(islice(rows, count))

        yield Rows([column_by_pattern(name, kind, KINDS) for name, kind in columns], fetch)

    async def fill(self, table: TableWriter, statement: Statement) -> None:
        columns, rows = await self._ask(statement.text, table.limit + 1)
        table.begin(columns)
        add_rows(table, rows)

    async def execute(self, sql: str) -> Status:
        raise DatabaseError("a check only reads")

    async def version(self) -> str:
        return SPARK.title

    @property
    def in_transaction(self) -> bool:
        return False

    @property
    def socket_handle(self) -> int:
        return -1

    async def end_others(self, names: list[str]) -> bool:
        return False

    async def stop(self) -> bool:
        return True

    async def close(self) -> None:
        """Whoever gave it `ask` ends that."""


class AnsweringApplication:
    """It starts at the first query, in client mode, so a job that needs none pays nothing."""

    def __init__(
        self, context: Context, cluster: Cluster, hive: Connection, conf: dict[str, str]
    ) -> None:
        self._context, self._cluster, self._hive, self._conf = context, cluster, hive, conf
        self._folder: asyncio.Future[Path] = asyncio.get_running_loop().create_future()
        self._answers: asyncio.Queue[Any] = asyncio.Queue()
        self._running: asyncio.Task[None] | None = None
        self._asked = 0

    async def ask(self, sql: str, most: int) -> Answer:
        running = self._running = self._running or asyncio.create_task(self._run())
        either: list[asyncio.Future[Any]] = [running, self._folder]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not running.done():
            self._put({"sql": sql, "most": most})
        answer = await self._answers.get()
        if "error" in answer:
            raise DatabaseError(answer["error"])
        return [(name, kind) for name, kind in answer["columns"]], answer["rows"]

    async def close(self) -> None:
        if running := self._running:
            if self._folder.done() and not (running.done() or is_cancelling()):
                self._put(None)
                await uninterrupted(asyncio.wait([running], timeout=SECONDS_TO_END))
            running.cancel()
            await uninterrupted(asyncio.wait([running]))

    def _put(self, query: object) -> None:
        self._asked += 1
        draft = self._folder.result() / f"draft-{self._asked}"
        with draft.open("xb") as file:
            file.write(orjson.dumps(query))
            os.fchmod(file.fileno(), 0o644)
        draft.rename(draft.with_name(f"query-{self._asked}"))

    async def _run(self) -> None:
        why = "the Spark application for the checks has ended"
        try:
            async with self._context.workspace_turn(joins=True):  # a poll has none yet
                listener = self._answers.put_nowait
                await launch_here(self._context, self._cluster, self._prepare, listener)
        except JobError as error:
            why = f"{why}: {error}"
        finally:
            self._answers.put_nowait({"error": why})

    async def _prepare(self, folder: Path) -> Application:
        self._folder.set_result(folder)
        return Application(
            "headrace_executor.spark.driver.sql.answers",
            code=[CODE],
            payload={"folder": str(folder)},
            conf=self._conf,
            defaults={TIME_ZONE: self._context.work.scope.timezone},
            hive=self._hive,
        )
