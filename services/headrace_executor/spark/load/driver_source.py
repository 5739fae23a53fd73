"""Describes a load's source for Spark's driver: Hive, JDBC, or files on the executor."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from pydantic import JsonValue

from headrace.definitions.fields import Language
from headrace.definitions.jobs.sync import SyncJob
from headrace.sqltext.dialects import SPARK
from headrace_executor.databases.generic.spark_access import spark_session_name
from headrace_executor.loading.from_database.database_source import DatabaseSource, reader_for
from headrace_executor.loading.from_database.spool import write_to_file
from headrace_executor.loading.from_database.watermarks import follow_window
from headrace_executor.loading.sessions import LoadSessions
from headrace_executor.loading.sql_fragments import rendered, sql_fragment
from headrace_executor.loading.table_names import parts_in
from headrace_executor.processes.work_folders import new_script
from headrace_executor.rows.increments.column import PriorState
from headrace_executor.rows.source import Pair, Plan, Source
from headrace_executor.runtime.context import Context
from headrace_executor.spark.load import jdbc
from headrace_executor.spark.load.column_layout import ColumnLayout
from headrace_executor.spark.load.spark_rows import Place, nowhere


@dataclass(frozen=True, slots=True)
class DriverSource:
    source: dict[str, Any]
    """The source's part of the driver's payload."""
    watermark: JsonValue = None
    place: Place = nowhere


Locate = Callable[[ColumnLayout, Path, LoadSessions], Awaitable[DriverSource]]
"""Is given a private folder that lasts as long as a driver on this machine."""


@runtime_checkable
class Files(Protocol):
    async def for_spark(self, pairs: list[Pair], folder: Path) -> list[dict[str, Any]] | None:
        """Moves Parquet files into the folder and describes them, if Spark reads them exactly."""


async def from_executor(source: Source, layout: ColumnLayout, folder: Path) -> DriverSource:
    layout.resolve(source.columns)
    described: dict[str, Any] = {"cells": layout.cells()}
    if isinstance(source, Files) and (files := await source.for_spark(layout.pairs, folder)):
        described["parquet"] = files
    else:
        with new_script(folder / "rows") as file:
            await write_to_file(source, Plan(layout.pairs), file)
        described["file"] = str(folder / "rows")

    def place(row: int | None, output: int | None) -> str:
        return source.place(row, None if output is None else layout.pair_of(output))

    return DriverSource(described, source.watermark, place)


async def from_database(
    context: Context, job: SyncJob, layout: ColumnLayout, folder: Path, sessions: LoadSessions
) -> DriverSource:
    session = await sessions.source(job.source.database)
    database = DatabaseSource(context, job, await reader_for(session))
    await database.locate()
    await database.describe()
    await database.narrow(await sessions.take_turn(job))
    if not jdbc.is_reachable(session):
        context.submit_log.say("Spark cannot reach the source, so the executor reads it.")
        return DriverSource(
            (await from_executor(database, layout, folder)).source, database.watermark
        )
    if lost := context.work.supersedes:
        await session.end_others([spark_session_name(name) for name in lost])
    layout.resolve(database.columns)
    reads = await jdbc.reads_of(database, layout.pairs)
    return DriverSource({"jdbc": reads, "cells": layout.cells()}, database.watermark)


def from_hive(context: Context, job: SyncJob, prior: PriorState | None) -> DriverSource:
    source = job.source
    place = f'the Hive connection "{context.connection(source.database).name}"'
    if source.table is None:
        context.submit_log.say(f"Reading a query on {place}.")
        rows = f"({sql_fragment(context, 'source.sql', source.sql, SPARK)}\n) source"
    else:
        table = rendered(context, "source.table", source.table, Language.TABLE)
        context.submit_log.say(f"Reading {table} on {place}.")
        rows = ".".join(SPARK.quote_name(part.name) for part in parts_in(table))
    where = sql_fragment(context, "source.where", source.where, SPARK) or "true"
    if prior:  # the driver renames the columns, so it could not apply an earlier `where`
        follow_window(context, source, SPARK, prior, can_compare=False)
    incremental = prior and job.incremental and {"column": job.incremental.column, "prior": prior}
    # Spark would take `WHERE (flag)` for the table's alias, with a list of its columns.
    query = f"SELECT * FROM {rows} WHERE 1 = 1 AND ({where}\n)"
    return DriverSource({"hive": query, "incremental": incremental})
