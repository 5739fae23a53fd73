"""Copies tables and new partitions from one snapshot, which the log then continues.

The snapshot is taken once the tables are published and their open writers have ended. So each
transaction is either seen by it, or is whole in the log, and its id tells which.
"""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator
from typing import cast

from headrace_executor.databases.connect import open_session
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.errors import JobError
from headrace_executor.loading.from_database.table_sets import some
from headrace_executor.loading.load import load
from headrace_executor.replication.log.decoder import RECONNECT
from headrace_executor.replication.log.start_over import StartOver
from headrace_executor.replication.replica import Replica, Replication
from headrace_executor.replication.source.stream import SETTINGS
from headrace_executor.replication.source.table import SourceTable
from headrace_executor.replication.target.applier import REPEATED_KEY

BEGIN = """
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL idle_in_transaction_session_timeout = 0
"""
# Locks come first. To an older snapshot, a table that is truncated or written anew looks empty, and
# a default partition has its new bounds.
LOCK = "LOCK TABLE {} IN ACCESS SHARE MODE"


@contextlib.asynccontextmanager
async def snapshot_session(
    replication: Replication, replica: Replica, marker: str
) -> AsyncIterator[PostgresSession]:
    await replication.slot.outwait_writers(replica.shapes[name] for name in replica.copies)
    if replica.copies and replica.state.head.position:
        with contextlib.suppress(DatabaseError):  # an administrator may own the publication
            await replication.slot.refresh_publication()
    if replica.state.head.position:
        # Postgres 14 sends nothing of a table that the same stream has met before it was attached.
        await replication.slot.mark(RECONNECT + marker)
    async with open_session(replication.context, replication.job.source.database) as session:
        await session.execute(SETTINGS)
        await session.execute(BEGIN)
        await session.execute(LOCK.format(", ".join([*replica.copies, *replica.new_partitions])))
        yield cast(PostgresSession, session)


async def follow_columns(replica: Replica, sources: dict[str, SourceTable]) -> None:
    """Each ALTER commits by itself, since it would keep readers out for as long as a copy takes."""
    for name, table in replica.tables.items():
        source, earlier = sources[name], table.state.shape
        if earlier and earlier.columns == source.shape.columns:
            continue
        await source.describe()
        if table.columns or table.changes.commits_ddl:
            await replica.state.begin(table.writer)
            await (table.follow(source) if table.columns else table.create(source))
            await replica.state.save(table.state)
            await replica.state.commit()


async def add_partitions(
    replication: Replication,
    replica: Replica,
    sources: dict[str, SourceTable],
    snapshot: PostgresSession,
) -> Counter[str]:
    """As `copy_tables`. It waits for no writer, since attaching a partition has done that."""
    context, rows = replication.context, Counter[str]()
    for name, oids in replica.new_partitions.items():
        table, source = replica.tables[name], SourceTable(snapshot, replica.shapes[name], oids)
        await sources[name].describe()
        source.columns, before = sources[name].columns, table.state.rows
        names = some(source.shape.parts[oid].name for oid in oids)
        context.run_log.say(
            f"Adding the new partition{'s' * (len(oids) > 1)} {names} to {table.name}"
        )
        try:
            await load(context, replication.job, source, table, binary=True)
        except JobError as error:
            if not REPEATED_KEY.search(str(error)):
                raise
            why = "rows have moved into a new partition, as from the default one"
            raise StartOver({name: why}) from None
        rows[table.name] = table.state.rows - before
    return rows


async def copy_tables(
    replication: Replication,
    replica: Replica,
    sources: dict[str, SourceTable],
    snapshot: PostgresSession,
) -> Counter[str]:
    """Within the target's transaction. Gives the rows by table."""
    context, rows = replication.context, Counter[str]()
    for name, why in replica.copies.items():
        table, source = replica.tables[name], SourceTable(snapshot, replica.shapes[name])
        source.columns = sources[name].columns
        reason = f", since {why}" if replica.state.head.position else ""
        context.run_log.say(f"Copying {name} to {table.name}{reason}")
        context.submit_log.say(f"{name} -> {table.name}")
        if not table.columns:
            await table.create(source)
        await load(context, replication.job, source, table, binary=True)
        rows[table.name] = table.state.rows
    return rows
