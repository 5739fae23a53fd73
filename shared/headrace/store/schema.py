"""Makes the database ready for this version of Headrace, before a service uses it."""

import asyncio
import ssl
import sys
from urllib.parse import unquote, urlsplit

import asyncpg
import structlog

from headrace.service.settings import SettingsError
from headrace.store.database import OUTAGES, RECONNECT_PAUSE, Database
from headrace.store.keys import check_key
from headrace.store.query import Db
from headrace.store.vault import Vault

REVISION = "0003"

log = structlog.get_logger()


async def prepare(database: Database, vault: Vault | None) -> None:
    """Wait for Postgres, migrate it, and make sure that this key is the one that it knows."""
    last_error = None
    while True:
        try:
            async with database.connection() as db:
                await migrate(db)
                if vault:
                    await check_key(db, vault)
                    database.mark = vault.keys[0].mark
                return
        except (
            asyncpg.InvalidAuthorizationSpecificationError,
            asyncpg.InvalidCatalogNameError,
            ssl.SSLCertVerificationError,
        ) as error:
            raise SettingsError(f"HEADRACE_DATABASE_URL: {error}") from None
        except asyncpg.ClientConfigurationError as error:
            # Its other messages may quote the URL, password and all.
            about_tls = str(error).startswith(("root certificate", "`sslmode`"))
            cause = error.args[0] if about_tls else "is not a postgresql:// URL"
            raise SettingsError(f"HEADRACE_DATABASE_URL: {cause}") from None
        except OUTAGES as error:
            if isinstance(error, FileNotFoundError) and is_over_tcp(database.url):
                cause = "a file that it or a PGSSL* variable names for TLS does not exist"
                raise SettingsError(f"HEADRACE_DATABASE_URL: {cause}") from None
            if repr(error) != last_error:
                log.warning("waiting for the database", error=repr(error))
            last_error = repr(error)
        await asyncio.sleep(RECONNECT_PAUSE)


def is_over_tcp(url: str) -> bool:
    """A socket's file may be missing only until the server has started."""
    return not unquote(urlsplit(url).hostname or "/").startswith("/")


async def migrate(db: Db) -> None:
    # A newer revision is fine: migrations only add, so that an upgrade can roll.
    known = await db.fetchval("select to_regclass('alembic_version')")
    if known and await db.fetchval("select version_num from alembic_version") >= REVISION:
        return
    # In a process of its own, so that a service does not carry Alembic for the rest of its life.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "headrace.store.migrations"
    )
    if await process.wait():
        raise SettingsError("the database could not be migrated; the cause is logged above")
