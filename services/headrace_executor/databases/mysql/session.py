"""A session on MySQL or MariaDB: how it is opened, read from, and really ended."""

import asyncio
import contextlib
import functools
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from hashlib import blake2b
from typing import Any

from asyncmy.connection import Connection
from asyncmy.constants import CLIENT, ER, SERVER_STATUS
from asyncmy.cursors import SSCursor
from asyncmy.errors import MySQLError

from headrace.sqltext.dialects import in_sql_mode
from headrace_executor.databases.generic.address import Address
from headrace_executor.databases.generic.errors import LOST, DatabaseError, why_unreachable
from headrace_executor.databases.generic.result_columns import Kind, Row
from headrace_executor.databases.generic.session import (
    END_INTERVAL,
    END_PATIENCE,
    Rows,
    Session,
    Status,
    handle_of,
)
from headrace_executor.databases.generic.tls_context import tls_context
from headrace_executor.databases.generic.tls_modes import mode_of
from headrace_executor.databases.mysql import binary_protocol
from headrace_executor.databases.mysql.locks import holders_in_the_way
from headrace_executor.databases.mysql.result_columns import column_of, converter_for
from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context
from headrace_executor.sql_analysis.statements import Statement

BROKEN = (OSError, MySQLError, RuntimeError)
CLIENT_ERRORS = range(2000, 3000)
MOST_SESSIONS = 80  # of one attempt
MODES_WILL_MERGE = "3135"  # MySQL says so of the mode that every load sets
BATCH = 2000
MAY_CHANGE_READING = re.compile(r"sql_mode|\bnames\b|char(?:acter|set)|\bexecute\b", re.IGNORECASE)
ONLY_READS = re.compile(r"[\s(]*+(?:SELECT|WITH|TABLE|VALUES|SHOW)\b", re.IGNORECASE)
FUNCTIONS = "SELECT routine_name FROM information_schema.routines WHERE routine_type = 'FUNCTION'"
CALLED = re.compile(r"(?<![\w$])([\w$]++)[`\"]?\s*+(?:[(#]|/\*|--)")  # or followed by a comment
NAME = r"(?:`(?:[^`]|``)+`|[\w$]+)"
WRITTEN_TABLE = re.compile(
    r"(?:INSERT|REPLACE|UPDATE|DELETE)(?:\s+(?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE|INTO"
    rf"|FROM)\b)*\s*({NAME}(?:\.{NAME})?)",
    re.IGNORECASE,
)
WITHOUT_TRANSACTIONS = re.compile(
    r"\ACREATE TABLE .*^\) ENGINE=(?:MyISAM|MRG_MyISAM|Aria|MEMORY|CSV|ARCHIVE)\b", re.M | re.S
)
NO_ROOM = (1040, 1203, 1226)  # too many connections: to the server, of any user, of this user
NEEDS_TLS = (
    "the server takes this user's password only over TLS, or encrypted with its public key. Use "
    "TLS or, on a network that you trust, set the option `allow_public_key_retrieval: true`"
)

Dial = Callable[[], Awaitable[Connection]]


class MysqlSession(Session):
    """It holds a lock that is named after its attempt, by which other sessions find it."""

    def __init__(
        self, address: Address, name: str, link: Connection, dial: Dial, say: Callable[[str], None]
    ) -> None:
        super().__init__(address, name)
        self.link: Any = link
        self._dial = dial
        self._say = say
        self._lock: str | None = None
        self._id = int(self.link.thread_id())
        self._charset = "utf8mb4"
        self._deadlocked = False

    async def set_up(self) -> None:
        await self._learn_reading()
        with contextlib.suppress(DatabaseError):  # some clusters have no such locks
            for lock in locks_of(self.name):
                if await self.rows_of(f"SELECT GET_LOCK('{lock}', 0)") == [("1",)]:
                    self._lock = lock
                    break

    @contextlib.contextmanager
    def translating(self, sql: str = "") -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError:
            raise DatabaseError("the result is not UTF-8. Leave out SET NAMES") from None
        except BROKEN as error:
            self._deadlocked = error.args[:1] == (ER.LOCK_DEADLOCK,)
            raise translated(error) from None

    async def version(self) -> str:
        version = str((await self.rows_of("SELECT version()"))[0][0])
        return f"{'MariaDB' if 'MariaDB' in version else 'MySQL'} {version.partition('-')[0]}"

    @property
    def in_transaction(self) -> bool:
        return bool(self.link.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS)

    @property
    def socket_handle(self) -> int:
        return handle_of(self.link._transport)

    async def execute(self, sql: str) -> Status:
        async with self.query(sql) as rows:
            count = 0
            while rows.columns and (batch := await rows.fetch(BATCH)):
                count += len(batch)
        return Status(rows=count) if rows.columns else rows.status

    @contextlib.asynccontextmanager
    async def query(self, sql: str, most: int | None = None) -> AsyncIterator[Rows]:
        if not (sql.isascii() or self._charset.startswith("utf8")):
            raise DatabaseError(f"it is sent as UTF-8, but SET NAMES has made that {self._charset}")
        cursor = self.link.cursor(Cursor)
        with self.translating():
            # Only a table that is shown, which has a limit, needs its FLOATs in full.
            prepared = most and await binary_protocol.prepared_for_floats(self.link, sql)
            await (binary_protocol.start(self.link, prepared) if prepared else cursor.execute(sql))
        read = functools.partial(binary_protocol.fetch, self.link) if prepared else cursor.fetchmany
        result = self.link._result
        columns = [column_of(field) for field in result.fields or ()]
        converters = [converter_for(field) for field in result.fields or ()]

        async def fetch(count: int) -> Sequence[Row]:
            with self.translating(), self.reading():
                rows: list[Row] = await read(count)
            await asyncio.sleep(0)  # rows that have already arrived never make it wait
            if not any(converters):
                return rows
            pairs = (zip(converters, row, strict=True) for row in rows)
            return [[c(v) if c and v is not None else v for c, v in row] for row in pairs]

        try:
            yield Rows(columns, fetch, Status(rows=None if columns else result.affected_rows))
        except Exception:
            with contextlib.suppress(JobError):
                await self._finish(sql)
            raise
        await self._finish(sql)
        if MAY_CHANGE_READING.search(sql) and not ONLY_READS.match(sql):
            await self._learn_reading()

    async def insert(self, into: str, kinds: Sequence[Kind], rows: Sequence[Row]) -> None:
        def literal(kind: Kind, text: str | None) -> str:
            if text is None:
                return "NULL"
            if kind is Kind.BYTES:
                return f"X'{bytes.fromhex(text[2:]).hex()}'"
            if kind is Kind.BOOLEAN:
                return str(int(text == "t"))
            if kind is Kind.INTEGER:  # a BIT would take a string's bytes
                return str(int(text))
            return self.dialect.quote_text(str(text))

        values = ",".join(f"({','.join(map(literal, kinds, row))})" for row in rows)
        with self.translating():
            await self.link.query(f"INSERT INTO {into} VALUES {values}")

    async def undo(self) -> bool:
        whole = self._deadlocked  # which has rolled back all of it
        await self.execute("DO 0")  # an error does not say whether the transaction is still open
        whole |= self.in_transaction
        with self.translating():
            await ask(self.link, "ROLLBACK")
        return whole and not self.link._result.warning_count  # it warns of tables such as MyISAM's

    async def irreversible(self, statements: list[Statement]) -> set[Statement]:
        matches = ((each, WRITTEN_TABLE.match(each.text)) for each in statements)
        tables = {statement: match[1] for statement, match in matches if match}
        found = set()
        for table in set(tables.values()):
            with contextlib.suppress(DatabaseError):  # the script itself may make it
                [(_, definition, *_)] = await self.rows_of(f"SHOW CREATE TABLE {table}")
                if WITHOUT_TRANSACTIONS.match(str(definition)):
                    found.add(table)
        return {statement for statement, table in tables.items() if table in found}

    async def lock_holders(self) -> list[str]:
        waiters = await self._sessions_of(self.name)
        return await holders_in_the_way(self, waiters) if waiters else []

    async def end_others(self, names: list[str]) -> bool:
        for name in names:
            with self.translating():
                await kill(self.link, await self._sessions_of(name))
        return self._lock is not None

    async def _sessions_of(self, attempt: str) -> list[int]:
        """But for this one."""
        with self.translating():
            return [id_ for id_ in await holders(self.link, locks_of(attempt)) if id_ != self._id]

    async def close(self) -> None:
        if not self._has_unread_rows():
            with contextlib.suppress(*BROKEN):  # a goodbye, or the server logs an aborted client
                async with asyncio.timeout(END_INTERVAL):
                    await self.link.ensure_closed()
        self.link.close()

    async def stop(self) -> bool:
        try:
            async with asyncio.timeout(END_PATIENCE), self._aside() as link:
                await kill(link, await holders(link, [self._lock]) if self._lock else [self._id])
        except (*BROKEN, JobError):
            return False
        return True

    @contextlib.asynccontextmanager
    async def _aside(self) -> AsyncIterator[Connection]:
        link = await self._dial()
        try:
            yield link
            await link.ensure_closed()
        finally:
            link.close()

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """The driver would take in a whole result, however slowly its rows are asked for."""
        if transport := self.link._transport:
            transport.resume_reading()
        yield
        if (transport := self.link._transport) and self._has_unread_rows():
            transport.pause_reading()

    def _has_unread_rows(self) -> bool:
        return bool(self.link._result and self.link._result.unbuffered_active)

    async def _finish(self, sql: str) -> None:
        """Take what is left of a statement's answers, which may hold its failure."""
        result = self.link._result
        with self.translating(), self.reading():
            if result.unbuffered_active and ONLY_READS.match(sql) and await self._cut_short(sql):
                try:
                    await result._finish_unbuffered_query()
                except MySQLError as error:
                    if not translated(error).refused or error.args[0] == ER.LOCK_DEADLOCK:
                        raise
                return
            await result._finish_unbuffered_query()
            while result.has_next:
                await self.link.next_result(unbuffered=True)
                result = self.link._result
                await result._finish_unbuffered_query()
            if result.server_status:  # the driver keeps only that of a statement with no rows
                self.link.server_status = result.server_status
            if result.warning_count and not ONLY_READS.match(sql):
                for level, code, message in await self.link.show_warnings():
                    if code != MODES_WILL_MERGE:
                        self._say(f"{level.upper()}: {message}")

    async def _cut_short(self, sql: str) -> bool:
        """Not a query that calls a stored function: that may write, and would be undone."""
        words = set(CALLED.findall(sql.lower()))
        async with self._aside() as link:
            if any(name.lower() in words for (name,) in await ask(link, FUNCTIONS)):
                return False
            await ask(link, f"KILL QUERY {self._id}")
        return True

    async def _learn_reading(self) -> None:
        with self.translating():
            sql = "SELECT @@sql_mode, @@character_set_client LIMIT 1"
            [(mode, self._charset)] = await ask(self.link, sql)
        self.dialect = in_sql_mode(mode)


def locks_of(attempt: str) -> list[str]:
    """Each of its sessions holds one."""
    digest = blake2b(attempt.encode(), digest_size=16).hexdigest()
    return [f"headrace-{digest}-{number}" for number in range(MOST_SESSIONS)]


async def ask(link: Any, sql: str) -> Sequence[Sequence[Any]]:
    await link.query(sql)
    return link._result.rows or ()


async def holders(link: Connection, locks: list[str]) -> list[int]:
    [found] = await ask(link, "SELECT " + ",".join(f"IS_USED_LOCK('{lock}')" for lock in locks))
    return [int(session) for session in found if session is not None]


async def kill(link: Connection, sessions: list[int]) -> None:
    for session in sessions:
        try:
            await ask(link, f"KILL CONNECTION {session}")
        except MySQLError as error:
            if error.args[0] != ER.NO_SUCH_THREAD:
                raise
        while await ask(link, f"SELECT 1 FROM information_schema.processlist WHERE id = {session}"):
            await asyncio.sleep(END_INTERVAL)


def translated(error: Exception) -> DatabaseError:
    code, message = error.args if len(error.args) == 2 else (0, "")
    if not isinstance(error, MySQLError) or not code or code in CLIENT_ERRORS:
        return DatabaseError(LOST, refused=False)
    line = re.search(r" at line (\d+)$", message) if code == ER.PARSE_ERROR else None
    if line:
        return DatabaseError(message[: line.start()], lines=int(line[1]) - 1)
    if "local infile" in message.lower() or code in (ER.NOT_ALLOWED_COMMAND, 3948):
        message = "LOAD DATA LOCAL would read the executor's files. Load the file with an excel job"
    return DatabaseError(message, code=code)


class Cursor(SSCursor):
    async def _show_warnings(self, _: Connection) -> None:
        """The driver would ask for them at once, and with that forget the statement's result."""


class MysqlConnection(Connection):
    tls_is_optional = False

    async def _request_authentication(self: Any) -> None:
        """Called once the server has said what it offers."""
        self._client_flag &= ~CLIENT.MULTI_STATEMENTS
        if self._ssl_context and not self.server_capabilities & CLIENT.SSL:
            if not self.tls_is_optional:
                raise ssl.SSLError(0, "the server does not offer TLS, which `sslmode` asks for")
            self._ssl_context = None
            self._client_flag &= ~CLIENT.SSL
        await super()._request_authentication()  # type: ignore[misc]


def may_fetch_key(address: Address) -> bool:
    return address.options.get("allow_public_key_retrieval", "").lower() == "true"


async def dial(address: Address, tls: ssl.SSLContext | None) -> Connection:
    host, port = address.host_and_port(3306)
    link = MysqlConnection(  # type: ignore[no-untyped-call]
        host=host,
        port=port,
        user=address.user or None,
        password=address.password.encode(),
        database=address.database or None,
        conv={},  # values stay as the server prints them
        autocommit=None,
        init_command="SET autocommit = 1",
        ssl=tls,
        connect_timeout=address.timeout,
        allow_public_key_retrieval=may_fetch_key(address),
        program_name="headrace",
    )
    link.tls_is_optional = mode_of(address.options) == "prefer"
    try:
        async with asyncio.timeout(address.timeout):
            await link.connect()
    except BROKEN as error:
        cause = error.__cause__ or error
        told = isinstance(cause, MySQLError)
        why = str(cause.args[-1]) if told else why_unreachable(cause, address.timeout)
        why = NEEDS_TLS if "public_key_retrieval" in why else why
        raise address.unreachable(why, is_full=told and cause.args[0] in NO_ROOM) from None
    return link


async def connect(context: Context, address: Address) -> MysqlSession:
    mode = mode_of(address.options)
    tls = None if mode == "disable" else await tls_context(context, mode, address.options)
    redial = functools.partial(dial, address, tls)
    session = MysqlSession(address, context.work.name, await redial(), redial, context.run_log.say)
    try:
        await session.set_up()
    except BaseException:
        session.link.close()
        raise
    return session
