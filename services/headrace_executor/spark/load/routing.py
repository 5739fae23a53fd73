"""Decides whether a load runs on Spark, without importing Spark's modules otherwise."""

import asyncio
import importlib
from types import ModuleType

from headrace.definitions.jobs.load import LoadJob, is_hive
from headrace_executor.runtime.context import Context


async def spark_for(context: Context, job: LoadJob) -> ModuleType | None:
    """The module `runners`, or None for a load that needs no Spark."""
    urls = (context.connection(name).url for name in context.work.connections)
    if not (job.spark_cluster or any(map(is_hive, urls))):
        return None
    return await asyncio.to_thread(importlib.import_module, "headrace_executor.spark.load.runners")
