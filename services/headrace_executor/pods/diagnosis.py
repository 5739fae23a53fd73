"""Says in plain words why a script job's pod waits, cannot start or has ended."""

import re
from typing import NamedTuple

from headrace_executor.clusters.pod_status import Pod
from headrace_executor.images.start_files import SHELL
from headrace_executor.pods.manifest import AGENT, JOB

DELETED = "its pod was deleted"
PULLING = ("ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "ImageInspectError")
NEVER_PULLED = ("InvalidImageName", "ErrImageNeverPull")
NOT_MADE = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
NO_SUCH_IMAGE = re.compile(r"(?i)not found|manifest unknown|does not exist|no match for platform")
NOT_ALLOWED = re.compile(r"(?i)unauthorized|access denied|authorization failed|403 forbidden")
PULL_ADVICE = "If it is private, name its registry's Secret in the Cluster's `pull_secrets`"


class Obstacle(NamedTuple):
    text: str
    advice: str = ""
    """For the error, if it lasts."""
    is_final: bool = False
    is_vague: bool = False
    """Kubernetes says only that it will try again, so an earlier text is the better one."""
    is_usual: bool = False
    """Any pod may meet it for a moment."""


def obstacle_of(pod: Pod) -> Obstacle | None:
    """What keeps a container of a pod that has a node from being made."""
    for name, image in ((JOB, "its image"), (AGENT, "the image of Headrace's agent")):
        if not (waiting := pod.container(name).state.waiting):
            continue
        said = (waiting.message or waiting.reason or "").rstrip(".")
        if waiting.reason in (*PULLING, *NEVER_PULLED):
            text = f"{image} could not be pulled: {said}"
            if NOT_ALLOWED.search(said):
                return Obstacle(text, PULL_ADVICE, is_final=True)
            if waiting.reason in NEVER_PULLED or NO_SUCH_IMAGE.search(said):
                return Obstacle(text, is_final=True)
            return Obstacle(text, is_vague=waiting.reason == "ImagePullBackOff")
        if waiting.reason in NOT_MADE:
            return Obstacle(f"Kubernetes could not make the container {name}: {said}")
    return None


def why_pending(pod: Pod) -> str:
    if unschedulable := pod.unschedulable:
        return f"its pod is pending: {unschedulable.message or unschedulable.reason}"
    if not pod.condition("PodScheduled", "True"):
        return "its pod is pending: it has no node yet"
    if pod.container(JOB).is_running:
        return "its pod is fetching the job's files"
    return "its pod has a node, which is pulling its images and starting it"


def eviction_of(pod: Pod) -> str | None:
    """A disruption that is only announced may be called off."""
    status = pod.status
    if status.phase == "Failed" and status.reason:
        verb = "was evicted" if status.reason == "Evicted" else f"was ended ({status.reason})"
        return ": ".join(filter(None, (f"its pod {verb}", status.message))).strip()
    is_ending = pod.metadata.deletion_timestamp or status.phase == "Failed"
    if is_ending and (disruption := pod.condition("DisruptionTarget", "True")):
        return f"its pod was evicted: {disruption.message or disruption.reason}"
    return None


def out_of_memory(pod: Pod, memory: str | None) -> str | None:
    if not ((ended := pod.container(JOB).ended) and ended.reason == "OOMKilled"):
        return None
    if memory:
        return f'out of memory: the script needs more than its "memory" of {memory}'
    return 'out of memory: its node had none left. Set "memory" to what the script needs'


def why_job_did_not_start(pod: Pod) -> str | None:
    """For a script that its agent has not yet let start."""
    if not (ended := pod.container(JOB).ended):
        return None
    said = (ended.message or f"exit status {ended.exit_code}").strip()
    advice = ""
    if "exec format error" in said.lower():
        advice = ". The image is for another processor than the node's"
    elif SHELL in said:
        advice = f". The image needs {SHELL}"
    return f"its container could not start: {said}{advice}"


def why_agent_ended(pod: Pod) -> str | None:
    """For an agent that has left no outcome."""
    if not (ended := pod.container(AGENT).ended):
        return None
    if ended.reason == "OOMKilled":
        return "Headrace's agent in its pod ran out of memory"
    said = (ended.message or "").strip()[-1000:]
    cause = f"Headrace's agent in its pod ended with status {ended.exit_code}"
    return f"{cause}: {said}" if said else cause
