"""Runs a `sync` job, by the kind of its source."""

from headrace.definitions.jobs.sync import SyncJob
from headrace_executor.loading.load_lineage import recorded
from headrace_executor.runtime.context import Context, Result
from headrace_executor.runtime.lazy_import import imported
from headrace_executor.sources import SOURCES

REPLICATION = "headrace_executor.replication.run"


async def run(context: Context) -> Result:
    job = context.job(SyncJob)
    replicates = job.mode == "replicate" and not context.work.probe
    run_source = await imported(REPLICATION if replicates else SOURCES[job.source.kind], "run")
    running = run_source(context, job)
    result: Result = await (running if replicates else recorded(context, job, running))
    if isinstance(result.watermark, dict):
        context.run_log.say(f"It has read up to {result.watermark['value']}")
    return result
