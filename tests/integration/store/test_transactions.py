import asyncio
from contextlib import suppress

import asyncpg
import psutil
import pytest

from headrace.store.db.database import OUTAGES, Database, NotCommittedError
from tests.support.stack import ask

pytestmark = pytest.mark.anyio


@pytest.fixture
def url(stack):
    url = stack.new_database()
    ask(url, "create table notes (n int)")
    return url


async def test_a_transaction_that_swallowed_an_error_says_that_it_did_not_commit(url):
    async with Database(url, "test", 1) as database:
        with pytest.raises(NotCommittedError) as raised:
            async with database.transaction() as db:
                await db.execute("insert into notes values (1)")
                with suppress(asyncpg.DivisionByZeroError):
                    await db.execute("select 1 / 0")
        assert not isinstance(raised.value, OUTAGES)
        async with database.transaction() as db:
            await db.execute("insert into notes values (2)")
    assert ask(url, "select n from notes") == [(2,)]


async def test_so_does_one_that_was_begun_on_a_connection(url):
    async with Database(url, "test", 1) as database, database.connection() as db:
        with pytest.raises(NotCommittedError):
            async with db.transaction():
                with suppress(asyncpg.DivisionByZeroError):
                    await db.execute("select 1 / 0")


async def test_an_error_within_a_savepoint_leaves_the_rest_to_commit(url):
    async with Database(url, "test", 1) as database, database.transaction() as db:
        await db.execute("insert into notes values (1)")
        with suppress(asyncpg.DivisionByZeroError):
            async with db.transaction():
                await db.execute("insert into notes values (2)")
                await db.execute("select 1 / 0")
    assert ask(url, "select n from notes") == [(1,)]


@pytest.mark.parametrize("begin", [Database.connection, Database.transaction])
async def test_a_timeout_does_not_wait_for_a_frozen_server(url, begin):
    async with Database(url, "test", 1) as database:
        async with database.connection() as db:
            backend = psutil.Process(db.get_server_pid())
        try:
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(None) as limit, begin(database) as db:
                    backend.suspend()
                    limit.reschedule(0)
                    await db.execute("select")
            async with database.connection() as db:
                assert await db.fetchval("select pg_backend_pid()") != backend.pid
        finally:
            backend.resume()
