"""Opens one connection to Headrace's own Postgres, directly or through a pooler."""

import asyncio
import os
import ssl
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import asyncpg

CONNECT_TIMEOUT = 5.0
# libpq reads these itself. asyncpg would send them to the server, which knows none of them.
CLIENT_OPTIONS = (
    *("channel_binding", "connect_timeout", "fallback_application_name", "gssencmode"),
    *("keepalives", "load_balance_hosts", "sslcompression", "sslsni", "tcp_user_timeout"),
)
SET_ALL = "select set_config(name, value, false) from unnest($1::text[], $2::text[]) s(name, value)"


class UnusableUrl(ValueError):
    """Its text quotes nothing of the URL, which holds a password."""


async def connect(
    url: str, settings: Mapping[str, str] = {}, **options: Any
) -> "asyncpg.Connection[Any]":
    """The settings follow the sign-in, since PgBouncer refuses them as part of it."""
    arguments = arguments_for(url)
    db: asyncpg.Connection[Any] = await asyncpg.connect(**arguments, **options)
    try:
        if settings:
            async with asyncio.timeout(arguments["timeout"]):  # a full pooler makes this wait
                await db.execute(SET_ALL, list(settings), list(settings.values()))
    except BaseException:
        db.terminate()
        raise
    return db


def arguments_for(url: str) -> dict[str, Any]:
    place, _, query = url.partition("?")
    given = dict(parse_qsl(query))
    kept = {name: text for name, text in given.items() if not name.startswith(CLIENT_OPTIONS)}
    seconds = given.get("connect_timeout", "0")
    if not seconds.isdecimal():
        raise UnusableUrl("`connect_timeout` must be a whole number of seconds")
    if given.get("gssencmode") == "require":
        raise UnusableUrl("`gssencmode=require` is not supported. Use `sslmode=verify-full`")
    arguments: dict[str, Any] = {"timeout": int(seconds) or CONNECT_TIMEOUT}
    # The driver cannot bind a channel. A checked certificate keeps out the same impostors.
    if given.get("channel_binding") == "require" and kept.get("sslmode") != "verify-ca":
        kept["sslmode"] = "verify-full"
        kept.setdefault("sslrootcert", os.environ.get("PGSSLROOTCERT") or "system")
    if kept.get("sslrootcert") == "system":
        del kept["sslrootcert"]
        arguments["ssl"] = ssl.create_default_context()
        if "sslcert" in kept:
            arguments["ssl"].load_cert_chain(kept["sslcert"], kept.get("sslkey"))
    return arguments | {"dsn": f"{place}?{urlencode(kept, quote_via=quote)}"}


async def is_pooled_by_transaction(url: str) -> bool:
    """Such a pooler lends one session to two clients in turn, which loses notices and locks."""
    asked = "select pg_backend_pid()"
    first = await connect(url, statement_cache_size=0)
    try:
        async with first.transaction():
            session = await first.fetchval(asked)
        if session == first.get_server_pid():
            return False
        second = await connect(url, statement_cache_size=0)
        try:
            async with second.transaction():
                return bool(await second.fetchval(asked) == session)
        finally:
            second.terminate()
    finally:
        first.terminate()
