"""Opens asyncmy's connection to MySQL or MariaDB, and words its errors."""

import asyncio
import re
import ssl
from collections.abc import Sequence
from typing import Any

from asyncmy.connection import Connection
from asyncmy.constants import CLIENT, ER
from asyncmy.cursors import SSCursor
from asyncmy.errors import MySQLError

from headrace_executor.databases.generic.address import Address
from headrace_executor.databases.generic.errors import LOST, DatabaseError, why_unreachable
from headrace_executor.databases.generic.tls_modes import mode_of

BROKEN = (OSError, MySQLError, RuntimeError)
CLIENT_ERRORS = range(2000, 3000)
NO_ROOM = (1040, 1203, 1226)  # too many connections: to the server, of any user, of this user
NEEDS_TLS = (
    "the server takes this user's password only over TLS, or encrypted with its public key. Use "
    "TLS or, on a network that you trust, set the option `allow_public_key_retrieval: true`"
)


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


def may_fetch_key(address: Address) -> bool:
    return address.options.get("allow_public_key_retrieval", "").lower() == "true"


async def ask(link: Any, sql: str) -> Sequence[Sequence[Any]]:
    await link.query(sql)
    return link._result.rows or ()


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
