"""Inspects and prepares a load's target before Spark starts, and describes it for the driver."""

import json
from dataclasses import dataclass, field
from typing import Any

from headrace.definitions.ends.source import Source
from headrace.definitions.ends.target import Target
from headrace.definitions.fields import Language
from headrace.definitions.jobs.load import NO_ROWS, NO_UPSERT, LoadJob, is_hive
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.template_fields import templates_of
from headrace.sqltext.dialects import SPARK, dialect_of
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.errors import JobError
from headrace_executor.loading.sql_fragments import rendered, sql_fragment
from headrace_executor.loading.table_names import parts_for, parts_in
from headrace_executor.loading.targets import kind_of_target
from headrace_executor.loading.to_database.table_writers import columns_of, writer_for
from headrace_executor.rows.columns import Column
from headrace_executor.runtime.context import Context
from headrace_executor.spark.load import jdbc
from headrace_executor.spark.load.relay import Relay, relay_name


@dataclass(frozen=True, slots=True)
class DriverTarget:
    table: str
    dialect: str = ""
    columns: list[Column] = field(default_factory=list)
    """None for Hive, and for a table that is to be created."""
    remote: dict[str, Any] = field(default_factory=dict)
    """Where a driver on another machine puts its rows: `hive`, `relay` or, if nowhere, nothing."""


async def driver_target_of(context: Context, job: LoadJob, *, may_relay: bool) -> DriverTarget:
    if kind_of_target(context, job) != "table":
        return DriverTarget(job.target.part.about.title)
    table = rendered(context, "target.table", job.target.table_name, Language.TABLE)
    if is_hive(context.connection(job.target.database).url):
        return DriverTarget(table, remote={"hive": in_hive(context, job, table)})
    async with open_session(context, job.target.database) as session:
        writer = await writer_for(session, table)
        columns = await columns_of(writer, job, table)
        remote = {}
        if may_relay and jdbc.is_reachable(session):
            remote["relay"] = await new_relay(context, job, session, writer.parts).for_driver()
        return DriverTarget(table, session.dialect.name, columns, remote)


def in_hive(context: Context, job: LoadJob, table: str) -> dict[str, Any]:
    target, name = job.target, context.connection(job.target.database).name
    if job.mode == "upsert":
        raise JobError(f"cannot upsert: {NO_UPSERT}")
    context.submit_log.say(f'Loading {table} on the Hive connection "{name}", mode {job.mode}.')
    return {
        "table": table,
        "parts": [part.name for part in parts_in(table)],
        "create": target.create,
        "overwrite": job.mode == "overwrite",
        "if_empty": None if job.allow_empty else f"cannot load {table}: {NO_ROWS}",
        "condition": sql_fragment(context, "target.replace_where", target.replace_where, SPARK),
    }


def new_relay(context: Context, job: LoadJob, session: Session, target: list[str]) -> Relay:
    return Relay(session, target, relay_name(context.work.name, rows_of(context, job)))


def rows_of(context: Context, job: LoadJob) -> str:
    """A key that is the same for two loads that replace the same rows."""
    if not (isinstance(job, SyncJob) and job.replaces_rows) or "source" not in job.ends:
        return ""
    if source := context.work.watermark_source:  # whose key a date in `where` does not change
        return str(json.loads(source)["key"]) if source.startswith("{") else source
    ends: dict[str, Source | Target] = {"source": job.source, "target": job.target}
    return repr(
        [
            rendered(context, f"{key}.{path[0]}", text, language, dialect)
            for key, end in ends.items()
            for dialect in [dialect_of(context.connection(job.ends[key]).url) or SPARK]
            for path, text, language in templates_of(end)
        ]
    )


async def create_relay(context: Context, job: LoadJob) -> None:
    table = rendered(context, "target.table", job.target.table_name, Language.TABLE)
    async with open_session(context, job.target.database) as session:
        try:
            await new_relay(context, job, session, await parts_for(session, table)).create()
        except DatabaseError as error:
            raise JobError(
                f"cannot make a table beside {table} for Spark's rows: {error}"
            ) from None
