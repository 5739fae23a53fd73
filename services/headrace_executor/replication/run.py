"""Runs a `sync` job that replicates, in rounds.

A round compares both ends with what is stored in the target, copies the tables that need it, and
applies the log. When a step finds that the log alone will not do, the next round begins.
"""

import contextlib
import secrets
from typing import cast

from headrace.definitions.ends.replication import why_not_source, why_not_target
from headrace.definitions.jobs.sync import SyncJob
from headrace.results.models import Output
from headrace_executor.databases.connect import address_for, open_session
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.errors import JobError
from headrace_executor.loading.transfer import counted
from headrace_executor.replication.copying import (
    add_partitions,
    copy_tables,
    follow_columns,
    snapshot_session,
)
from headrace_executor.replication.following import Follower
from headrace_executor.replication.lineage import ReplicaLineage
from headrace_executor.replication.log.decoder import Decoder
from headrace_executor.replication.log.relations import Relations
from headrace_executor.replication.log.start_over import StartOver
from headrace_executor.replication.progress import Progress
from headrace_executor.replication.replica import Replica, Replication
from headrace_executor.replication.source.catalog import snapshot_of
from headrace_executor.replication.source.log import Log
from headrace_executor.replication.source.selection import Selection
from headrace_executor.replication.source.setup import check_server
from headrace_executor.replication.source.slot import Slot
from headrace_executor.replication.source.stream import SETTINGS
from headrace_executor.replication.source.table import SourceTable
from headrace_executor.runtime.context import Context, Result

MOST_FRUITLESS_ROUNDS = 10


async def run(context: Context, job: SyncJob) -> Result:
    say, name = context.run_log.say, slot_name(context, job)
    async with open_session(context, job.source.database) as session:
        source = cast(PostgresSession, session)
        await check_server(context, source)
        await source.execute(SETTINGS)
        slot, progress = Slot(source, name, say), Progress(say)
        selection = Selection(context, job, source)
        lineage = ReplicaLineage(context, job)
        replication = Replication(context, job, source, slot, selection, progress, lineage)
        try:
            lsn = await run_rounds(replication)
        finally:
            progress.tell()
        try:
            await slot.released()
            await slot.advance(lsn)
        except DatabaseError as error:
            say(f"The slot stays behind until the next run: {error}")
    say(f"Caught up with the source as it was at the start, by {counted(progress.rows)}")
    context.lineage.succeed_with_commits()
    return Result(Output(value=progress.rows))


def slot_name(context: Context, job: SyncJob) -> str:
    """Also checks the connections, which may have been changed since the job was applied."""
    source, target = (address_for(context, end.database) for end in (job.source, job.target))
    follows = context.work.continuous
    if why := why_not_source(source.dialect, has_driver=bool(source.driver)):
        raise JobError(f'cannot replicate from "{source.connection}": {why}')
    if why := why_not_target(target.dialect, has_driver=bool(target.driver), follows=follows):
        raise JobError(f'cannot replicate to "{target.connection}": {why}')
    if (slot := context.work.replication_slot) is None:
        raise JobError("the supervisor has given the job no slot. Is it older than the executor?")
    context.submit_log.say(
        f'Replicating "{source.connection}" ({source.place}) to "{target.connection}" '
        f"({target.place}), through the slot {slot.name}."
    )
    return slot.name


async def run_rounds(replication: Replication) -> int:
    """Gives the position that it has reached."""
    context, asked, fruitless = replication.context, StartOver(), 0
    while fruitless < MOST_FRUITLESS_ROUNDS:
        commits = replication.progress.commits
        # A session for each round, so that its temporary tables and its transaction end with it.
        async with open_session(context, replication.job.target.database) as target:
            replica = Replica(replication, target)
            try:
                await run_round(replication, replica, asked)
            except StartOver as over:
                asked = over
            except JobError:
                if not await is_outdated(replica):
                    await replica.drop_unused_slot()
                    raise
                asked = StartOver()
            else:
                assert replica.state.head.position
                return replica.state.head.position.lsn
        fruitless = 0 if replication.progress.commits > commits else fruitless + 1
        if asked.after is not None:
            await replication.slot.outwait([str(asked.after)])
    last = "".join(f". The last time {name} did, since {why}" for name, why in asked.copies.items())
    raise JobError(f"the tables changed {fruitless} times before anything could be committed{last}")


async def is_outdated(replica: Replica) -> bool:
    """Whether a failure may come of DDL that ran meanwhile."""
    try:
        return replica.is_prepared and await replica.has_changed()
    except StartOver:
        return True
    except JobError:
        return False


async def run_round(replication: Replication, replica: Replica, asked: StartOver) -> None:
    context, source, slot = replication.context, replication.source, replication.slot
    seen = await snapshot_of(source)
    await replica.prepare(asked)
    position, now, copied = replica.state.head.position, await slot.state(), None
    start, repeated = 0, None
    if replica.copies.keys() == replica.tables.keys():
        start = now.end_of_log
    elif position and (now.confirmed or 0) <= position.last_commit:
        start, repeated = position.last_commit, position
    earlier = {name: table.state.shape for name, table in replica.tables.items()}
    marker = secrets.token_hex(16)
    async with contextlib.aclosing(Log(context, source.address, slot)) as log:
        await log.connect()
        async with contextlib.AsyncExitStack() as copying:
            snapshot = None
            if replica.copies or replica.new_partitions:
                opening = snapshot_session(replication, replica, marker)
                snapshot = await copying.enter_async_context(opening)
                seen = await snapshot_of(snapshot)
                await replica.settle_on(snapshot)
            await slot.mark(marker)
            # The log is applied up to the marker, so the shapes must hold that far.
            await replica.has_changed()
            log.start(start)
            sources = {name: SourceTable(source, shape) for name, shape in replica.shapes.items()}
            await follow_columns(replica, sources)
            if snapshot:
                await replica.state.begin()
                copied = await add_partitions(replication, replica, sources, snapshot)
                copied.update(await copy_tables(replication, replica, sources, snapshot))
        shapes = [*replica.shapes.values()]
        known = {shape.name: earlier[shape.name] or shape for shape in shapes}
        relations = Relations(shapes, known, seen, set(replica.copies))
        decoder = Decoder(relations, marker.encode(), repeated)
        await Follower(replication, replica, sources, log, decoder, copied).run()
