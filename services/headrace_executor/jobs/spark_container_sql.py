"""Runs a `spark_container_sql` job, or the container itself."""

from headrace.definitions.jobs.spark_container_sql import SparkContainerSqlJob
from headrace.definitions.kinds.container import Container
from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context, Result
from headrace_executor.runtime.lazy_import import imported
from headrace_executor.spark.installation import NO_SPARK
from headrace_executor.spark.sql.container_server import serve
from headrace_executor.spark.sql.script import script_lineage

QUERY_MODULE = "headrace_executor.spark.sql.container_query"


async def run(context: Context) -> Result:
    job = context.job(SparkContainerSqlJob)
    container = context.resource(Container, job.container)
    if (access := context.work.container) is None:
        raise JobError("it was given no container. Is the supervisor older than the executor?")
    context.masker.add([access.token])
    if access.address is None:
        await serve(context, container, access.token)
    try:
        query = await imported(QUERY_MODULE, "Query")
    except ImportError:
        raise JobError(NO_SPARK) from None
    lineage = script_lineage(context, job.sql or "", access.address.conf, container.hive or "")
    async with lineage.recording():
        table = await query(context, container.name, access, access.address).run()
    return Result(table.output, table.finish())
