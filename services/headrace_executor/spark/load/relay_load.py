"""Loads the rows of a relay table. Any executor may be asked for this step, and more than once."""

from pydantic import JsonValue

from headrace.definitions.fields import Language
from headrace.definitions.jobs.load import LoadJob
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.errors import JobError
from headrace_executor.loading.load import before_commit, load
from headrace_executor.loading.sql_fragments import rendered
from headrace_executor.loading.table_names import parts_for
from headrace_executor.loading.to_database.database_target import open_table
from headrace_executor.loading.to_database.table_writers import writer_for
from headrace_executor.runtime.context import Context
from headrace_executor.spark.load.relay import AlreadyLoadedError, relay_of
from headrace_executor.spark.load.spark_rows import SparkRows


async def load_relayed(context: Context, job: LoadJob, watermark: JsonValue) -> JsonValue:
    """Gives the watermark, with what the load has noted."""
    table = rendered(context, "target.table", job.target.table_name, Language.TABLE)
    async with open_session(context, job.target.database) as session:
        try:
            await session.end_others([context.work.name])  # of an earlier poll that is frozen
            writer = await writer_for(session, table)
            relay = await relay_of(session, writer.parts, context.work.name)
            try:
                if relay is None:
                    raise AlreadyLoadedError
                spark_rows = SparkRows(relay.chunks())
                await spark_rows.open()
                spark_rows.watermark = watermark
                async with open_table(context, job) as target:
                    with before_commit(context, target):
                        await target.begin()
                        mappings = spark_rows.mappings(job)
                        await target.alter_now(spark_rows.columns, mappings)
                        await relay.take(target.session)
                    result = await load(context, job, spark_rows, target, columns=mappings)
                watermark = result.watermark
            except AlreadyLoadedError:
                # MySQL commits before it creates a table.
                if not await writer.columns():
                    raise JobError(f"its executor was lost while it created {table}") from None
                context.run_log.say("The rows have been loaded already")
        except DatabaseError as error:
            raise JobError(f"cannot read the rows that Spark has staged: {error}") from None
    return watermark


async def drop_relays(context: Context, job: LoadJob) -> None:
    """Drops the relay tables of this attempt and of those that it supersedes."""
    table = rendered(context, "target.table", job.target.table_name, Language.TABLE)
    try:
        async with open_session(context, job.target.database) as session:
            await session.end_others([context.work.name])
            parts = await parts_for(session, table)
            for attempt in (context.work.name, *context.work.supersedes):
                if relay := await relay_of(session, parts, attempt):
                    await relay.remove()
    except (JobError, DatabaseError) as error:
        context.run_log.say(f"A table headrace_rows_… may be left beside {table}: {error}")
