"""The start of a script job on a cluster: leave its work with the api, and plan its pod.

The pod is made by the first poll, when the handle is safely stored.
"""

from typing import Any

from headrace.broker.handover import numbered
from headrace.broker.messages import Work
from headrace.definitions.jobs.job import ProcessJob
from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.sections.image import IMAGE_ADVICE, parse_image_name
from headrace_executor.clusters.following import ClusterHandle, issue_ticket
from headrace_executor.clusters.kubernetes import Pods, namespace_url
from headrace_executor.errors import JobError
from headrace_executor.pods.manifest import JOB_LABEL, agent_container, script_pod
from headrace_executor.runtime.context import Context, Result


class PodHandle(ClusterHandle):
    url: str
    """Of the namespace."""
    manifest: dict[str, Any] = {}
    ticket: str = ""
    supersedes: list[str] = []
    uid: str | None = None
    """Set once the pod is made. Another of its name is not this one."""
    read: int = 0
    """How many parts of the agent's submit log are in the attempt's."""
    waits_for: str = ""
    """What the last poll found, for the error of a timeout."""
    obstacle: str = ""
    """What has kept the pod from starting since `stuck_since`."""
    stuck_since: float | None = None
    removing_since: float | None = None


async def plan_pod(context: Context, job: ProcessJob, cluster: Cluster) -> Result:
    """`job` is rendered."""
    work, settings = context.work, context.machine.settings
    agent_image = cluster.agent_image or settings.agent_image
    check_image(context, job.image or "")
    if not cluster.master.strip().startswith("k8s://"):
        raise JobError(f'the cluster "{cluster.name}" is not Kubernetes, so it cannot run an image')
    if not agent_image:
        raise JobError(
            f'the cluster "{cluster.name}" needs `agent_image`: Headrace\'s own image, which runs '
            "beside the script. Or set HEADRACE_AGENT_IMAGE for the executors"
        )
    url = namespace_url(cluster, cluster.namespace)
    # So that a wrong address or token fails at once.
    await Pods(cluster, url).labelled(JOB_LABEL, work.idempotency_key)
    assignment = context.assignment.model_copy(update={"work": for_agent(work, cluster)})
    await context.handover.put(numbered("parcel", 0), assignment.model_dump_json().encode())
    ticket, _ = await issue_ticket(context)
    api_url, grace = context.handover.api_url(cluster.headrace_url), settings.stop_grace
    agent = agent_container(work.name, agent_image, api_url, assignment.attempt, grace)
    manifest = script_pod(work.name, work.idempotency_key, job, cluster, agent, grace)
    context.submit_log.say(f'Making the pod {work.name} on the cluster "{cluster.name}".')
    return PodHandle(
        cluster=cluster, url=url, manifest=manifest, ticket=ticket, supersedes=work.supersedes
    ).result("planned")


def check_image(context: Context, image: str) -> None:
    if context.masker.finds(image.encode()):
        raise JobError("`image` holds a secret, which Kubernetes would show in the pod")
    if not parse_image_name(image):
        raise JobError(f'"{image[:200]}" is no image\'s name. {IMAGE_ADVICE}')


def for_agent(work: Work, cluster: Cluster) -> Work:
    """The agent runs the job where it is, so it is told nothing of the cluster and its token."""
    job = {key: value for key, value in work.job.items() if key != "cluster"}
    hidden = [each for each in work.hidden if each.strip() != (cluster.token or "").strip()]
    return work.model_copy(update={"job": job, "resources": {}, "hidden": hidden})
