"""A job's statements in a container, in a session that is this attempt's alone."""

import asyncio
import re
import time
from contextlib import aclosing, suppress
from zlib import crc32

from grpc import StatusCode

from headrace.broker.containers import Access, Address
from headrace.definitions.jobs.spark_container_sql import SparkContainerSqlJob
from headrace.sqltext.dialects import with_spark_conf
from headrace.sqltext.statements import Statement
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.sql_analysis.spark_effects import adding
from headrace_executor.errors import Deferred, JobError
from headrace_executor.output.tables import TableWriter
from headrace_executor.runtime.context import Context
from headrace_executor.spark.conf import SHARED_CODE
from headrace_executor.spark.driver.sql import cells, messages
from headrace_executor.spark.driver.sql.commits import CommitProgress
from headrace_executor.spark.sql.check_session import Answer, CheckSession
from headrace_executor.spark.sql.connect_session import (
    ConnectSession,
    RpcError,
    channel_to,
    planned,
)
from headrace_executor.spark.sql.hive_checks import check_script
from headrace_executor.spark.sql.script import NO_TRANSACTIONS, TIME_ZONE, add_rows, read_script
from headrace_executor.waits import uninterrupted

ONLY_READS = re.compile(r"(?:SELECT|VALUES)\b", re.IGNORECASE)
NOT_THERE = (StatusCode.UNAVAILABLE, StatusCode.UNAUTHENTICATED, StatusCode.UNIMPLEMENTED)
STOP_TIMEOUT = 30.0
# Pools share Spark's cores fairly, so a long query holds up no other. None is ever dropped.
POOL, POOLS = "spark.scheduler.pool", 256


class Query:
    def __init__(self, context: Context, container: str, access: Access, address: Address) -> None:
        self._context = context
        self._job = context.job(SparkContainerSqlJob)
        self._container = f'container "{container}"'
        self._access = access
        self._address = address
        self._channel = channel_to(access)
        self._session = ConnectSession(self._channel, access.token, context.work.name)
        self._table = TableWriter(self._job.limit, context.masker)

    async def run(self) -> TableWriter:
        begun = False
        try:
            await self._open()
            begun = True
            await self._statements()
            if tables := [t for t in self._context.work.checked_tables if not t.afterwards]:
                hive = tables[0].through
                await check_script(self._context, CheckSession(hive, self._ask), hive, self._job)
        except asyncio.CancelledError:
            if begun and (doubt := await uninterrupted(self._end(self._session))):
                raise asyncio.CancelledError(doubt) from None
            raise
        finally:
            self._closing = asyncio.create_task(self._close())  # the outcome need not wait
        return self._table

    async def _close(self) -> None:
        await release(self._session)
        await self._channel.close()

    async def _open(self) -> None:
        address, context = self._address, self._context
        pool = f"headrace-{crc32(context.work.name.encode()) % POOLS}"
        zone = address.conf.get(TIME_ZONE, context.work.scope.timezone)
        try:
            await self._session.open(SHARED_CODE | {TIME_ZONE: zone, POOL: pool})
        except RpcError as error:
            if error.code() not in NOT_THERE:
                raise JobError(
                    f"{self._container}: {messages.brief(error.details() or '')}"
                ) from None
            raise Deferred(
                f"{self._container} does not answer at {address.host}:{address.port}. If it is "
                "alive, its executor needs a HEADRACE_HOST that the other executors can reach"
            ) from None
        for name in context.work.supersedes:
            earlier = ConnectSession(self._channel, self._access.token, name)
            if doubt := await self._end(earlier):
                raise JobError(f"the query of an earlier attempt may still run: {doubt}")
            await release(earlier)  # so that its executor, if it was only frozen, cannot go on

    async def _statements(self) -> None:
        context = self._context
        context.submit_log.say(f"Running this in {self._container}:")
        statements = await read_script(context, self._job.sql or "", self._address.conf)
        await self._register("\n".join(each.text for each in statements).lower())
        if adders := adding(statements, with_spark_conf(self._address.conf)):
            await context.commits.ask_with_no_database(NO_TRANSACTIONS)
        progress = CommitProgress(adders, context.commits.note)
        for number, statement in enumerate(statements, 1):
            started = time.monotonic()
            try:
                with progress.running(number, is_refusal):
                    told = await self._one(statement, is_last=number == len(statements))
            except RpcError as error:
                raise self._failure(number, statement, error) from None
            seconds = time.monotonic() - started
            context.run_log.say(messages.status(number, statement.line, told, seconds))

    async def _ask(self, sql: str, most: int) -> Answer:
        try:
            schema = await self._session.schema(relation := planned(sql))
            async with aclosing(self._session.rows(relation, schema, most)) as parts:
                return cells.columns_of(schema), [row async for rows in parts for row in rows]
        except RpcError as error:
            raise DatabaseError(messages.brief(error.details() or "")) from None

    async def _register(self, sql: str) -> None:
        """Each takes a request, so only those that the statements name."""
        for function in self._address.functions:
            if function.name.lower() in sql or "functions" in sql:
                try:
                    await self._session.register(function)
                except RpcError as error:
                    cause = messages.brief(error.details() or "")
                    raise JobError(f'function "{function.name}": {cause}') from None

    async def _one(self, statement: Statement, *, is_last: bool) -> str:
        session, text, table = self._session, statement.text, self._table
        relation = planned(text) if ONLY_READS.match(text) else await session.start(text)
        is_query = relation.HasField("sql")
        if not (is_query or is_last):
            return messages.command_of(text)
        schema = await session.schema(relation)
        if not (is_last and schema.fields):
            if is_query and schema.fields:
                await session.discard(relation, schema)
            return messages.command_of(text)
        table.begin(cells.columns_of(schema))
        async with aclosing(session.rows(relation, schema, table.limit + 1)) as parts:
            async for rows in parts:
                add_rows(table, rows)
                if table.truncated:
                    break
        return table.summary()

    def _failure(self, number: int, statement: Statement, error: RpcError) -> JobError:
        message = error.details() or ""
        if not is_refusal(error):
            message = f"{self._container} was stopped, or died, while it ran"
        self._context.run_log.say(f"ERROR: {message}")
        return JobError(messages.failure(number, statement.line, message))

    async def _end(self, session: ConnectSession) -> str | None:
        """Says why, if its statement was not seen to end."""
        try:
            async with asyncio.timeout(STOP_TIMEOUT):
                await session.interrupt()
        except TimeoutError:
            return f"{self._container} has not confirmed the stop"
        except RpcError as error:
            if "SESSION_" not in (error.details() or ""):  # it is closed, or never was
                return f"{self._container} has not confirmed the stop ({error.code().name})"
        return None


def is_refusal(error: Exception) -> bool:
    is_cut = (StatusCode.UNAVAILABLE, StatusCode.CANCELLED)
    return isinstance(error, RpcError) and error.code() not in is_cut


async def release(session: ConnectSession) -> None:
    with suppress(RpcError, TimeoutError):  # Spark drops a forgotten session by itself
        async with asyncio.timeout(STOP_TIMEOUT):
            await session.release()
