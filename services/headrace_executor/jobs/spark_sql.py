"""Runs a `spark_sql` job."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Any

from headrace.definitions.jobs.spark_sql import SparkSqlJob
from headrace.definitions.kinds.cluster import Cluster
from headrace.results.models import LARGEST_TABLE
from headrace.sqltext.dialects import with_spark_conf
from headrace_executor.databases.sql_analysis.spark_effects import adding
from headrace_executor.output.tables import TableWriter
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.application import Application
from headrace_executor.spark.conf import SHARED_CODE
from headrace_executor.spark.job_keys import conf_of, hive_of
from headrace_executor.spark.launch import has_remote_drivers, launch
from headrace_executor.spark.sql.functions import CODE, fetch_functions
from headrace_executor.spark.sql.hive_checks import check_script, hive_session
from headrace_executor.spark.sql.script import (
    NO_TRANSACTIONS,
    TIME_ZONE,
    add_rows,
    read_script,
    script_lineage,
)

MOST_BYTES = LARGEST_TABLE - 64 * 1024


async def prepare(context: Context, cluster: Cluster, folder: Path) -> Application:
    written = context.job(SparkSqlJob)
    job = context.rendered(written.model_copy(update={"sql": None}))
    conf, hive = conf_of(context, written), hive_of(context, written)
    all_conf = cluster.conf | (hive.options if hive else {}) | conf
    statements = await read_script(context, written.sql or "", all_conf)
    functions = await fetch_functions(context, job.functions, folder, job.dependencies)
    adders = adding(statements, with_spark_conf(all_conf))
    if adders and not has_remote_drivers(cluster):  # one in the cluster outlives this executor
        await context.commits.ask_with_no_database(NO_TRANSACTIONS)
    return Application(
        "headrace_executor.spark.driver.sql.main",
        code=[CODE],
        payload={
            "statements": [[each.text, each.line] for each in statements],
            "adding": [[number, is_atomic] for number, is_atomic in adders.items()],
            "functions": functions.described,
            "limit": job.limit,
            "most_bytes": MOST_BYTES,
        },
        jars=functions.jars,
        size=job.size,
        conf=conf,
        defaults=SHARED_CODE | {TIME_ZONE: context.work.scope.timezone},
        hive=hive,
    )


async def fill(table: TableWriter, sent: list[Any]) -> None:
    columns, *parts, truncated = sent
    table.begin([(name, kind) for name, kind in columns])
    for part in filter(None, parts):
        add_rows(table, part.split("\n"))
        await asyncio.sleep(0)
    table.truncated |= truncated


async def run(context: Context) -> Result:
    job = context.job(SparkSqlJob)
    cluster = context.resource(Cluster, job.cluster)
    hive = hive_of(context, job)
    conf = cluster.conf | (hive.options if hive else {}) | conf_of(context, job)
    async with script_lineage(context, job.sql or "", conf, hive or "").recording():
        output = await launch(context, cluster, partial(prepare, context, cluster))
    if isinstance(output, Result):
        return output
    if job.hive and any(not each.afterwards for each in context.work.checked_tables):
        async with hive_session(context, job.hive, cluster, conf_of(context, job)) as session:
            await check_script(context, session, job.hive, job)
    table = TableWriter(job.limit, context.masker)
    if output.sent:
        await fill(table, output.sent)
    return Result(table.output, table.finish())
