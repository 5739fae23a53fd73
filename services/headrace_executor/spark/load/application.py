"""The Spark application of a load, and what it reports."""

from pathlib import Path
from typing import Any

from headrace.definitions.jobs.load import ONE_METASTORE, LoadJob, is_hive
from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.kinds.connection import Connection
from headrace_executor.errors import JobError
from headrace_executor.loading.load import shown
from headrace_executor.runtime.context import Context
from headrace_executor.spark.application import Application, ApplicationOutput
from headrace_executor.spark.conf import SHARED_CODE
from headrace_executor.spark.sql.functions import CODE, fetch_functions

LOAD_CODE = (
    "headrace_executor.spark.driver.load",
    "headrace_executor.rows.column_names",
    "headrace_executor.rows.increments",
)
"""What is copied into the application, beside that of Spark SQL."""


def hive_in(context: Context) -> Connection | None:
    """The metastore at either end of the load."""
    ends = map(context.connection, context.work.connections)
    hives = {connection.url: connection for connection in ends if is_hive(connection.url)}
    if len(hives) > 1:
        raise JobError(ONE_METASTORE)
    return next(iter(hives.values()), None)


def cluster_of(context: Context, job: LoadJob) -> Cluster:
    return context.resource(Cluster, job.spark_cluster or "local")


async def application_for(
    context: Context, job: LoadJob, folder: Path, payload: dict[str, Any]
) -> Application:
    accesses = (payload["source"].get("jdbc"), payload["target"].get("relay"))
    functions = await fetch_functions(context, job.functions, folder)
    return Application(
        "headrace_executor.spark.driver.load.main",
        code=[*LOAD_CODE, CODE],
        payload=payload | {"functions": functions.described},
        jars=functions.jars,
        size=job.size,
        hive=hive_in(context),
        defaults=SHARED_CODE,
        # Two runs of one task may number its rows in two ways.
        conf={"spark.speculation": "false"},
        needs_jdbc=[access["dialect"] for access in accesses if access],
    )


def driver_report(context: Context, output: ApplicationOutput) -> dict[str, Any]:
    """The driver's last message. Raises JobError for a value that did not fit."""
    report = output.sent[-1] if output.sent else None
    if not isinstance(report, dict):
        raise JobError("Spark has ended without saying what it did")
    if "misfit" in report:
        raise JobError(f"{shown(str(report['value']), context.masker)} {report['misfit']}")
    return report
