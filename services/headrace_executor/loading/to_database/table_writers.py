"""Finds the writer for a table that is to be loaded, and that table's columns."""

from headrace.definitions.ends.table_target import NEEDS_JAR
from headrace.definitions.jobs.load import LoadJob
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.databases.registry import engine_of
from headrace_executor.errors import JobError
from headrace_executor.loading.table_names import parts_for
from headrace_executor.rows.columns import Column


async def writer_for(session: Session, table: str) -> Writer:
    if not session.transactional:
        raise JobError(
            f'"{session.address.connection}" has no transactions, so a load could not be undone. '
            "It can be a source, but not a target"
        )
    if session.dialect.loads_through_jar and not session.address.driver:
        why = NEEDS_JAR.format(session.dialect.title)
        raise JobError(f'cannot load "{session.address.connection}": {why}')
    engine = engine_of(session.dialect)
    writer = await engine.imported(engine.writer)
    return writer(session, await parts_for(session, table))


async def columns_of(writer: Writer, job: LoadJob, table: str) -> list[Column]:
    """The table's columns, or none if it is to be created."""
    columns = await writer.columns()
    if not (columns or job.target.create):
        said = f" ({writer.absence})" if writer.absence else ""
        raise JobError(f"the table {table} was not found{said}. To make it, add `create: true`")
    return columns
