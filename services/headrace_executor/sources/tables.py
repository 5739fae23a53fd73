"""Copies many tables: the job's own attempt lists them, and each is then loaded as an item."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from headrace.broker.messages import FoundItems
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.problems import quoted
from headrace.results.models import LARGEST_OUTPUT
from headrace.sqltext.table_patterns import TableName, in_quotes
from headrace_executor.databases.connect import address_for, is_in_process, open_session
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.errors import JobError
from headrace_executor.loading.from_database import table_sets
from headrace_executor.loading.from_database.database_source import (
    explaining_source_errors,
    reader_for,
)
from headrace_executor.loading.sql_fragments import Verbatim
from headrace_executor.loading.to_database.table_writers import writer_for
from headrace_executor.output.tables import TableWriter
from headrace_executor.rows.column_names import meant_by
from headrace_executor.runtime.context import Context, Result
from headrace_executor.sources.database import load_without_spark

Targets = Mapping[TableName, list[str]]


async def run(context: Context, job: SyncJob) -> Result:
    if context.work.probe:
        return await sample(context, job)
    if loop := context.work.scope.loop:
        return await copy(context, job, TableName.parse(str(loop.item)))
    found = await list_items(context, job)
    if len(found.model_dump_json().encode()) > LARGEST_OUTPUT:
        raise JobError("the names of its tables are too long in all. Share them out among jobs")
    return Result(items=found)


async def sample(context: Context, job: SyncJob) -> Result:
    result = TableWriter(table_sets.MOST_TABLES, context.masker)
    result.begin([("table", "text")])
    async with open_session(context, job.source.database) as session:
        result.add([[str(table)] for table in await table_sets.find_tables(context, job, session)])
    return Result(table=result.finish())


async def list_items(context: Context, job: SyncJob) -> FoundItems:
    async with contextlib.AsyncExitStack() as stack:
        sessions = await open_ends(context, job, stack)
        source, target = sessions["source"], sessions.get("target")
        address, patterns = source.address, ", ".join(job.source.tables)
        context.submit_log.say(f'Listing {patterns} on "{address.connection}" ({address.place}).')
        tables = await table_sets.find_tables(context, job, source)
        if target is None:
            return FoundItems(values=[str(table) for table in tables])
        try:
            targets = await table_sets.targets_for(context, job, tables, source, target)
            linked = await linked_in(target, targets)
            if job.target.create and target.transactional:
                await make_schemas(target, targets)
        except DatabaseError as error:
            raise JobError(f"cannot prepare the target: {error}") from None
    if linked:
        names = table_sets.some(map(str, linked))
        context.run_log.say(f"Copied in this order, for the target's foreign keys: {names}")
    order = [*sorted({*tables} - {*linked}), *linked]
    in_turn = len(order) if target.dialect.in_file else len(linked)  # a file takes one writer
    return FoundItems(values=[str(table) for table in order], in_turn=in_turn)


async def open_ends(
    context: Context, job: SyncJob, stack: contextlib.AsyncExitStack
) -> dict[str, Session]:
    """Files are opened once, and in a fixed order, against deadlock."""

    def place(name: str) -> str:
        address = address_for(context, name)
        return os.path.realpath(address.database) if address.dialect.in_file else name

    names = {place(name): name for name in job.ends.values()}
    opened = {
        each: await stack.enter_async_context(open_session(context, names[each]))
        for each in sorted(names)
    }
    return {end: opened[place(name)] for end, name in job.ends.items()}


async def linked_in(session: Session, targets: Targets) -> list[TableName]:
    """Those whose targets have foreign keys to each other."""
    if not (keys := await table_sets.ask(session, table_sets.catalog_of(session).foreign_keys)):
        return []
    own = await table_sets.current_schema(session)
    sources = {(own, *parts)[-2:]: table for table, parts in targets.items()}
    links = ((sources.get((*key[:2],)), sources.get((*key[2:],))) for key in keys)
    return referred_first((table, other) for table, other in links if table and other)


def referred_first(links: Iterable[tuple[TableName, TableName]]) -> list[TableName]:
    """Each link is a table and one that it refers to. A circle is cut anywhere."""
    graph: dict[TableName, list[TableName]] = {}
    for table, other in sorted(set(links)):
        if table != other:
            graph.setdefault(table, []).append(other)
    while True:
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            other, table, *_ = error.args[1]
            graph[table].remove(other)


async def make_schemas(session: Session, targets: Targets) -> None:
    """If the first table's load made its schema, all the others would wait for its commit."""
    for schema in dict.fromkeys((*parts[:-1],) for parts in targets.values()):
        writer = await writer_for(session, exactly([*schema, "table"]))
        await session.begin()
        await writer.alterations.make_schema()
        await session.commit()


def exactly(parts: Sequence[str]) -> Verbatim:
    """The name as a job would have it, so that no database changes its case."""
    return Verbatim(".".join(map(in_quotes, parts)))


async def copy(context: Context, job: SyncJob, table: TableName) -> Result:
    async with open_session(context, job.source.database) as session:
        own = await job_for(context, job, session, table)
        alone = await table_sets.is_read_alone(context, job, session, table)
        if is_in_process(session.address):
            return await load_without_spark(context, own, session, alone=alone)
    return await load_without_spark(context, own, alone=alone)


async def job_for(context: Context, job: SyncJob, session: Session, table: TableName) -> SyncJob:
    """The job that copies this one table."""
    source = job.source.model_copy(update={"tables": [], "table": exactly(table)})
    own = job.model_copy(update={"source": source})
    if job.target.connection is not None:
        name = exactly([*table_sets.target_schema(context, job, table.schema), table.name])
        keys = [] if job.mode == "append" else await table_sets.primary_key(session, table)
        target = job.target.model_copy(update={"schema_": None, "table": name})
        own = own.model_copy(update={"target": target, "keys": keys})
    say = context.run_log.say
    if job.mode == "upsert" and not own.keys:
        if job.source.where and not job.target.replace_where:
            raise JobError(
                f"{table} has no primary key to merge by, and the rows that `where` picks cannot "
                "stand in for all of the target's. Leave it out with ! in `tables`, and give it a "
                "job of its own"
            )
        say(f"{table} has no primary key, so it is copied whole, in place of the target's rows")
        return own.model_copy(update={"mode": "overwrite", "incremental": None})
    if job.incremental and not await has_column(session, table, job.incremental.column):
        say(f"{table} has no column {quoted(job.incremental.column)}, so it is copied whole")
        return own.model_copy(update={"incremental": None})
    return own


async def has_column(session: Session, table: TableName, name: str) -> bool:
    reader = await reader_for(session)
    with explaining_source_errors():
        columns = await reader.columns(sql_name(session, [*table]), [*table])
    return bool(meant_by(name, [column.name for column in columns]))
