import asyncio
import subprocess
import sys
from unittest import mock

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from headrace.store import schema
from headrace.store.db.database import Database
from headrace.store.schema import REVISION
from headrace.store.tables import metadata
from tests.support.stack import HEADRACE, KEY, ask, environment


def test_migrations_run_side_by_side_and_build_the_tables_that_the_code_knows(stack):
    url = stack.new_database()
    command = [sys.executable, "-m", "headrace.store.migrations"]
    rivals = [
        subprocess.Popen(command, env=environment(database_url=url, key=KEY)) for _ in range(2)
    ]
    assert [rival.wait() for rival in rivals] == [0, 0]
    assert ask(url, "select * from alembic_version") == [(REVISION,)]
    with create_engine(url.replace("postgresql", "postgresql+psycopg", 1)).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.anyio
async def test_of_services_that_start_together_one_migrates_and_the_others_wait(stack, monkeypatch):
    monkeypatch.setenv("HEADRACE_DATABASE_URL", url := stack.new_database())
    monkeypatch.setattr(schema, "run_migrations", mock.AsyncMock(wraps=schema.run_migrations))

    async def start():
        async with database.connection() as db:
            await schema.migrate(db)
            return await db.fetchval("select version_num from alembic_version")

    async with Database(url, "test", 3) as database:
        assert await asyncio.gather(start(), start(), start()) == [REVISION] * 3
    assert schema.run_migrations.await_count == 1


def test_a_service_with_the_wrong_key_refuses_to_start(stack):
    env = environment(database_url=stack.database_url, broker_url=stack.broker_url, key="x" * 32)
    ended = subprocess.run(
        [HEADRACE, "serve", "supervisor"], env=env, capture_output=True, text=True
    )
    assert ended.returncode == 2
    assert "HEADRACE_KEY: is not the key that this database was encrypted with" in ended.stderr
