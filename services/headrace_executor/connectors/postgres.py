"""A session on a user's Postgres: how it is opened, read from, and really ended."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Callable
from urllib.parse import parse_qsl, quote, urlencode

import asyncpg
from asyncpg.prepared_stmt import PreparedStatement

from headrace.definitions.connection import Connection
from headrace_executor.connectors.cells import reader_for
from headrace_executor.connectors.urls import full_url, login, parts_of
from headrace_executor.errors import JobError
from headrace_executor.tables import TableWriter

SCHEMES = ("postgresql://", "postgres://")
CONNECT_TIMEOUT = 30.0
CANCEL_PATIENCE = 2.0
END_PATIENCE = 30.0
END_INTERVAL = 0.05
BROKEN = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)

# Quoting counts on the first, and cells on the second.
SETTINGS = "SET standard_conforming_strings = on; SET DateStyle = ISO"
# Makes the server give up a statement whose executor has died.
WATCH_CLIENT = "SET client_connection_check_interval = 500"
TERMINATE = """
    SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
    WHERE application_name = ANY($1::name[]::text[]) AND pid <> pg_backend_pid()
"""
# A transaction has an id once it writes, and so has each savepoint.
WROTE_SINCE_SAVEPOINT = """
    SELECT count(*) > 1 FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'transactionid'
"""
ALL_ROWS = 2**31 - 1


class Server:
    def __init__(self, connection: Connection) -> None:
        self.name = connection.name
        parts = parts_of(full_url(connection))
        options = dict(parse_qsl(parts["query"]))
        host, _, database = parts["place"].partition("/")
        if parts["scheme"].lower() not in SCHEMES or not (host or options.get("host")):
            raise JobError(f'the connection "{self.name}" needs a URL such as postgresql://HOST/DB')
        self.address = f"{host or options['host']}/{database}"
        user, password = login(connection)
        self._user = user or options.get("user")
        # Never None, which would make the driver look in ~/.pgpass.
        self.password = password or options.get("password", "")
        timeout = options.pop("connect_timeout", "")
        self._timeout = (timeout.isdecimal() and int(timeout)) or CONNECT_TIMEOUT
        # The driver would send what only libpq knows to the server, as settings.
        known = {key: value for key, value in options.items() if not key.startswith("keepalives")}
        self._url = f"postgresql://{parts['place']}?{urlencode(known, quote_via=quote)}"

    async def connect(self, name: str) -> asyncpg.Connection:
        for variable in [variable for variable in os.environ if variable.startswith("PG")]:
            del os.environ[variable]  # the driver would fill the URL's gaps with them
        try:
            return await asyncpg.connect(
                self._url,
                user=self._user,
                password=self.password,
                timeout=self._timeout,
                server_settings={"application_name": name},
            )
        except (*BROKEN, ValueError) as error:
            raise JobError(
                f'cannot connect to "{self.name}" ({self.address}): {self._why(error)}'
            ) from None

    def _why(self, error: Exception) -> str:
        if isinstance(error, socket.gaierror):
            return "there is no such host"
        if isinstance(error, ConnectionRefusedError):
            return "connection refused. Are the host and port right, and is the server running?"
        if isinstance(error, TimeoutError):
            return f"no answer within {self._timeout:g} s"
        if isinstance(error, asyncpg.InvalidPasswordError) and not self.password:
            return "the server wants a password, and the connection has none"
        return str(error) or type(error).__name__


class Session:
    def __init__(self, server: Server, name: str, link: asyncpg.Connection) -> None:
        self._server = server
        self._name = name
        self._link = link

    async def set_up(self, notice: Callable[[str], None]) -> None:
        self._link.add_log_listener(lambda _, said: notice(f"{said.severity}: {said.message}"))
        await self._link.execute(SETTINGS)
        # Servers before 14 lack the setting, and those on Windows refuse it.
        with contextlib.suppress(asyncpg.PostgresError):
            await self._link.execute(WATCH_CLIENT)

    @property
    def in_transaction(self) -> bool:
        return self._link.is_in_transaction()

    async def execute(self, sql: str) -> str:
        """Its status. Any rows are dropped as they arrive."""
        return await self._link.execute(sql)

    async def fetch(self, sql: str, table: TableWriter, *, alone: bool) -> str:
        """Its status. `alone` is for a statement that no transaction may be put around."""
        statement = await self._link.prepare(sql)
        if not (columns := statement.get_attributes()):
            return await self._link.execute(sql)
        table.begin([(column.name, column.type.name) for column in columns])
        self._read_as_text(statement)
        statement = await self._link.prepare(sql)
        if self.in_transaction:
            await self._read_some(statement, table)
        elif alone:
            table.add([list(row) for row in await statement.fetch()])
        else:
            await self._link.execute("BEGIN")
            await self._read_some(statement, table)
            await self._link.execute("COMMIT")
        return table.summary()

    async def end_others(self, names: list[str]) -> None:
        await terminate(self._link, names)

    def close(self) -> None:
        self._link.terminate()

    async def stop(self) -> bool:
        """Whether the server has confirmed that nothing of this session runs any more."""
        # The driver has sent a cancel request, and closing waits for the statement to obey it.
        with contextlib.suppress(*BROKEN):
            await self._link.close(timeout=CANCEL_PATIENCE)
        self.close()
        try:
            async with asyncio.timeout(END_PATIENCE):
                link = await self._server.connect(f"{self._name}-stop")
                try:
                    await terminate(link, [self._name])
                finally:
                    link.terminate()
        except (*BROKEN, JobError):
            return False
        return True

    def _read_as_text(self, statement: PreparedStatement) -> None:
        # The driver's own codecs lose values: infinity, months in intervals, ranges of unknown
        # types. Its public way to replace them leaves out arrays and ranges.
        settings = self._link._protocol.get_settings()  # type: ignore[attr-defined]
        for oid, name, _, schema in {column.type for column in statement.get_attributes()}:
            read = reader_for(name) if schema == "pg_catalog" or name.endswith("[]") else str
            settings.add_python_codec(oid, name, schema, [], "scalar", str, read, "text")

    async def _read_some(self, statement: PreparedStatement, table: TableWriter) -> None:
        await self._link.execute("SAVEPOINT headrace_table")
        cursor = await statement.cursor()
        while wanted := table.wanted():
            rows = await cursor.fetch(wanted)
            table.add([list(row) for row in rows])
            if len(rows) < wanted:
                return
        # Cutting a table must not cut short what its statement does, as in SELECT f(x) FROM t.
        if await self._link.fetchval(WROTE_SINCE_SAVEPOINT):
            while await cursor.forward(ALL_ROWS) == ALL_ROWS:
                pass


async def terminate(link: asyncpg.Connection, names: list[str]) -> None:
    while await link.fetchval(TERMINATE, names):
        await asyncio.sleep(END_INTERVAL)
