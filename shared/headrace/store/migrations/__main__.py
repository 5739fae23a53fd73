"""Brings the database at HEADRACE_DATABASE_URL up to date. Any number may run at once."""

import asyncio
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, func, select
from sqlalchemy.ext.asyncio import create_async_engine

from headrace.service.settings import DatabaseSettings, read_settings
from headrace.store.db.connection import connect

MIGRATION_LOCK = 0x48656164


def upgrade(connection: Connection) -> None:
    connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")


async def main(url: str) -> None:
    engine = create_async_engine("postgresql+asyncpg://", async_creator=lambda: connect(url))
    async with engine.begin() as connection:
        await connection.run_sync(upgrade)
    await engine.dispose()


if __name__ == "__main__":
    asyncio.run(main(read_settings(DatabaseSettings).database_url.get_secret_value()))
