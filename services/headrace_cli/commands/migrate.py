"""`headrace migrate`: the database, brought up to this version."""

from headrace.service.lifetime import run_service
from headrace.service.settings import DatabaseSettings
from headrace.store.db.database import Database
from headrace.store.schema import prepare
from headrace_cli.terminal.text import say


def command() -> None:
    """It waits for the Postgres at HEADRACE_DATABASE_URL. Any number may run at once."""
    run_service("migrate", DatabaseSettings, migrate)
    say("The database is up to date.")


async def migrate(settings: DatabaseSettings) -> None:
    async with Database(settings.database_url.get_secret_value(), "migrate", 1) as database:
        await prepare(database, vault=None)
