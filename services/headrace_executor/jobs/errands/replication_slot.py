"""Reads a replication slot in its source, after dropping it if that is asked."""

import asyncio
import contextlib

import asyncpg

from headrace.results.models import Output
from headrace.runs.errands import SLOT_SOURCE, SlotReading, TendSlot
from headrace_executor.databases.connect import address_for, connected
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.errors import JobError
from headrace_executor.replication.source import catalog
from headrace_executor.replication.source.slot import DROP, END_READER, Slot
from headrace_executor.runtime.context import Context, Result

PATIENCE = 60
TRY_AGAIN_IN = 0.05

# A publication that an administrator made for the job's user is the administrator's to drop.
READ = """
    SELECT slot_name IS NOT NULL AS exists,
        EXISTS (
            SELECT FROM pg_publication WHERE pubname = $1 AND pg_has_role(pubowner, 'USAGE')
        ) AS is_published,
        (position - '0/0')::int8 AS position,
        (confirmed_flush_lsn - '0/0')::int8 AS confirmed,
        (restart_lsn - '0/0')::int8 AS retained_from,
        to_jsonb(slot) ->> 'wal_status' IS NOT DISTINCT FROM 'lost' AS is_lost
    FROM (
        SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
            ELSE pg_current_wal_lsn() END AS position
    ) log LEFT JOIN pg_replication_slots slot ON slot_name = $1
"""
PUBLISHED = """SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
    WHERE pubname = $1"""
DROP_PUBLICATION = "SELECT format('DROP PUBLICATION IF EXISTS %I', $1::text)"


async def run(context: Context) -> Result:
    errand = context.job(TendSlot)
    try:
        async with (
            asyncio.timeout(PATIENCE),
            connected(context, address_for(context, SLOT_SOURCE)) as session,
        ):
            if not isinstance(session, PostgresSession):
                raise JobError("only a postgresql:// connection can be replicated from")
            with session.translating():
                if errand.drop:
                    await drop(session.link, errand.name)
                reading = await read(session.link, errand.name)
            if errand.may_withdraw and reading.is_published:
                with contextlib.suppress(DatabaseError):  # as for a lock. The next look tries again
                    await withdraw_unfit(session, errand.name)
    except TimeoutError:
        raise JobError(f"the source gave no answer within {PATIENCE}s") from None
    return Result(Output(value=reading.model_dump()))


async def read(link: asyncpg.Connection, name: str) -> SlotReading:
    (row,) = await link.fetch(READ, name)
    return SlotReading(**row)


async def withdraw_unfit(session: PostgresSession, name: str) -> None:
    """The source refuses to update a published table without a key, and a run may be days away."""
    await session.execute("SET lock_timeout = '2s'; SET jit = off")
    with session.translating():
        oids = [oid for (oid,) in await session.link.fetch(PUBLISHED, name)]
    shapes = catalog.shapes_in(await catalog.shape_texts(session, oids, name))
    unfit = catalog.unfit_among(session, shapes)
    for statement in await Slot(session, name, lambda _: None).withdrawing(unfit.__contains__):
        await session.execute(statement)


async def drop(link: asyncpg.Connection, name: str) -> None:
    while True:
        try:
            await link.execute(DROP, name)
            break
        except asyncpg.ObjectInUseError:
            await link.execute(END_READER, name)
            await asyncio.sleep(TRY_AGAIN_IN)
    if (await read(link, name)).is_published:
        await link.execute(await link.fetchval(DROP_PUBLICATION, name))
