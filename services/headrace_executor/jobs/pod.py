"""Runs a `bash` or `python` job that names a `cluster`. In the pod, its type's own runner does."""

from headrace.broker.messages import Outcome
from headrace.definitions.jobs.bash import BashJob
from headrace.definitions.jobs.job import ProcessJob
from headrace.definitions.jobs.python import PythonJob
from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.pods.follower import PodFollower
from headrace_executor.pods.submission import plan_pod
from headrace_executor.runtime.context import Context, Result

MODELS: dict[str, type[ProcessJob]] = {"bash": BashJob, "python": PythonJob}


async def run(context: Context) -> Result | Outcome:
    job = context.job(MODELS[context.work.job["type"]])
    cluster = context.resource(Cluster, job.cluster or "")
    if context.action == "start":
        return await plan_pod(context, context.rendered(job), cluster)
    follower = PodFollower(context, job, cluster)
    return await (follower.cancel() if context.action == "cancel" else follower.poll())
