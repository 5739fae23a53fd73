"""Finds a Postgres source's open transactions, which may commit rows behind the watermark.

Any that is open: one that has not written yet may still write the time at which it began.
"""

import asyncio
from collections.abc import Collection
from typing import NamedTuple

from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.rows.increments.late_rows import PREPARED

TURNS, READERS = 0x48524C44, 0x48524C52
"""Tell the advisory locks of loads that write, and that read, from those of others."""
TURN_OF = "hashtext(concat({}, '.', {}))"
"""The key of a table's turn, from its schema and its name."""
ONLY_READS = f"pg_advisory_xact_lock_shared({READERS}, 0)"
PAUSES = (0.01, 0.02, 0.05, 0.1, 0.1, 0.2, 0.5)
"""Waiting only saves the next run from going back, so it is brief."""

# It takes no right. Left out are the server's own workers, the job's sessions, and loads that only
# read. Prepared ones come last, so that none slips by.
OPEN = f"""
    WITH locks AS (SELECT * FROM pg_locks)
    SELECT virtualxid || ' of ' || pid, 'session ' || pid,
        ARRAY(SELECT objid FROM locks l WHERE l.pid = locks.pid AND classid = {TURNS}),
        ARRAY(SELECT relation FROM locks l WHERE l.pid = locks.pid AND mode = 'RowExclusiveLock')
    FROM locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'virtualxid' AND mode = 'ExclusiveLock' AND granted
    AND datname = current_database() AND usesysid IS NOT NULL
    AND pid <> pg_backend_pid() AND application_name IS DISTINCT FROM $1
    AND NOT EXISTS (SELECT FROM locks l WHERE l.pid = locks.pid AND classid = {READERS})
    UNION ALL
    SELECT '{PREPARED}' || transaction, 'the prepared transaction ' || quote_literal(gid),
        '{{}}', '{{}}'
    FROM pg_prepared_xacts WHERE database = current_database()
"""
# The tables that this transaction reads, each with the turn that a load of it takes.
READ = f"""
    SELECT pg_class.oid, {TURN_OF.format("nspname", "relname")}::oid
    FROM pg_locks, LATERAL (SELECT relation UNION SELECT pg_partition_ancestors(relation)) up (oid)
    JOIN pg_class USING (oid) JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE pid = pg_backend_pid() AND nspname <> 'pg_catalog'
"""


class Open(NamedTuple):
    id: str
    description: str
    turns: list[int]
    """Those that it holds or waits for, if it is a load."""
    written: list[int]
    """The tables that it has written to."""


async def still_open(session: PostgresSession, rows: str, known: Collection[str]) -> dict[str, str]:
    """Of those that are open now, after a brief wait. Each id comes with its description."""
    found = await listed(session)
    if any(each.turns for each in found):
        read = await tables_and_turns(session, rows)
        found = [each for each in found if not each.turns or read & {*each.turns, *each.written}]
    first = {each.id for each in found}
    for pause in PAUSES:
        # Not for another load, which may be waiting for this one.
        if all(each.id in known or each.turns for each in found):
            break
        await asyncio.sleep(pause)
        now = await listed(session)
        found = [each for each in now if each.id in first or each.id.startswith(PREPARED)]
    return {each.id: each.description for each in found}


async def listed(session: PostgresSession) -> list[Open]:
    with session.translating():
        return [Open(*row) for row in await session.link.fetch(OPEN, session.name)]


async def tables_and_turns(session: PostgresSession, rows: str) -> set[int]:
    """By which a load into the source is told from one into another table."""
    await session.execute(f"BEGIN; SELECT {ONLY_READS}; SELECT FROM {rows} LIMIT 0")
    found = await session.rows_of(READ)
    await session.rollback()
    return {int(str(number)) for row in found for number in row}
