"""Makes the database ready for this version of Headrace, before a service uses it."""

import asyncio
import re
import ssl
import sys
from urllib.parse import unquote, urlsplit

import asyncpg
import structlog

from headrace.service.settings import SettingsError
from headrace.store.crypto.keys import check_key
from headrace.store.crypto.vault import Vault
from headrace.store.db.connection import UnusableUrl, is_pooled_by_transaction
from headrace.store.db.database import OUTAGES, RECONNECT_PAUSE, Database
from headrace.store.db.query import Db

REVISION = "0018"
TIME_TO_CHECK = 60.0
MIGRATOR_LOCK = 0x4D696772  # an advisory lock, held by the service that runs the migrations
MIGRATION_CHECK = 0.05
# PgBouncer reports these with the code of a broken connection.
POOLER_REFUSAL = re.compile("unsupported startup parameter|authentication failed|no such")

log = structlog.get_logger()


async def prepare(database: Database, vault: Vault | None) -> None:
    """Wait for Postgres, migrate it, and make sure that this key is the one that it knows."""
    last_error = None
    while True:
        try:
            await check_url(database.url)
            async with database.connection() as db:
                await migrate(db)
                if vault:
                    await check_key(db, vault)
                    database.mark = vault.keys[0].mark
                return
        except OUTAGES as error:
            if repr(error) != last_error:
                log.warning("waiting for the database", error=repr(error))
            last_error = repr(error)
        await asyncio.sleep(RECONNECT_PAUSE)


async def check_url(url: str) -> None:
    """Raises SettingsError for what waiting would not mend."""
    try:
        async with asyncio.timeout(TIME_TO_CHECK):
            if not await is_pooled_by_transaction(url):
                return
        cause = "it names a pooler in transaction mode. Use session mode, or Postgres itself"
    except (*OUTAGES, asyncpg.PostgresError, ValueError) as error:
        if not (cause := lasting_cause(error, url)):
            raise
    raise SettingsError(f"HEADRACE_DATABASE_URL: {cause}")


def lasting_cause(error: Exception, url: str) -> str:
    if isinstance(error, ssl.SSLCertVerificationError) and "channel_binding=require" in url:
        return f"{error}. For `channel_binding` it is checked: name its authority in `sslrootcert`"
    if isinstance(error, UnusableUrl | ssl.SSLCertVerificationError):
        return str(error)
    if isinstance(error, ValueError):
        # Its other messages may quote the URL, password and all.
        about_tls = str(error).startswith(("root certificate", "`sslmode`"))
        return error.args[0] if about_tls else "is not a postgresql:// URL"
    if isinstance(error, FileNotFoundError) and is_over_tcp(url):
        return "a file that it or a PGSSL* variable names for TLS does not exist"
    if isinstance(error, ConnectionError) and "rejected SSL upgrade" in str(error):
        return "it asks for TLS, and the server offers no TLS"
    is_refusal = not isinstance(error, OUTAGES) or POOLER_REFUSAL.search(str(error))
    return str(error) if is_refusal else ""


def is_over_tcp(url: str) -> bool:
    """A socket's file may be missing only until the server has started."""
    return not unquote(urlsplit(url).hostname or "/").startswith("/")


async def migrate(db: Db) -> None:
    """Of the services that start together, one loads Alembic and the others wait for it."""
    while not await is_migrated(db):
        if await db.fetchval("select pg_try_advisory_lock($1)", MIGRATOR_LOCK):
            status = 0 if await is_migrated(db) else await run_migrations()
            await db.execute("select pg_advisory_unlock($1)", MIGRATOR_LOCK)
            if status:
                raise SettingsError("the database could not be migrated; the cause is logged above")
            return
        await asyncio.sleep(MIGRATION_CHECK)


async def is_migrated(db: Db) -> bool:
    """A newer revision is fine: migrations only add, so that an upgrade can roll."""
    known = await db.fetchval("select to_regclass('alembic_version')")
    return bool(known and await db.fetchval("select version_num from alembic_version") >= REVISION)


async def run_migrations() -> int:
    """In a process of their own, so that a service does not keep Alembic in memory."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "headrace.store.migrations"
    )
    return await process.wait()
