"""The pod of a script job. Of the job it holds only the image, `cpu` and `memory`."""

from datetime import timedelta
from typing import Any

from headrace.definitions.jobs.job import ProcessJob
from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.sections.image import memory_bytes
from headrace_executor.clusters.following import TICKET_VARIABLE
from headrace_executor.clusters.pod_spec import (
    MANAGED,
    UNPRIVILEGED,
    from_ticket,
    literal,
    pod_manifest,
    shared_spec,
    variables,
)
from headrace_executor.images.start_files import SHELL, START, WORK
from headrace_executor.isolation.job_user import NOBODY
from headrace_executor.scripts.places.pod import WAIT_FOR_AGENT

AGENT, JOB = "agent", "job"
JOB_LABEL = "headrace/job"
"""It has the same value on the pods of an attempt and its retries."""
AGENT_HOME = "/headrace/agent"
AGENT_RESOURCES = {
    "requests": {"cpu": "50m", "memory": "128Mi"},
    "limits": {"cpu": "1", "memory": "1Gi"},
}
TIME_TO_REPORT = 25


def script_pod(
    name: str,
    label: str,
    job: ProcessJob,
    cluster: Cluster,
    agent: dict[str, Any],
    grace: timedelta,
) -> dict[str, Any]:
    account = cluster.script_service_account
    spec = {
        "automountServiceAccountToken": bool(account),
        **({"serviceAccountName": account} if account else {}),
        # Links would give a Service named headrace the variable HEADRACE_PORT.
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": int(grace.total_seconds()) + TIME_TO_REPORT,
        # They start in this order, so the folder is prepared while the job's image is pulled.
        "containers": [agent, job_container(job)],
        "volumes": [
            {"name": "agent", "emptyDir": {}},
            {"name": "work", "emptyDir": {}},
            {"name": "start", "emptyDir": {"medium": "Memory"}},  # it holds the job's secrets
        ],
    }
    metadata = {"name": name, "labels": MANAGED | {JOB_LABEL: label}}
    return pod_manifest(metadata, shared_spec(cluster, NOBODY, cluster.hosts) | spec)


def agent_container(
    pod: str, image: str, api_url: str, attempt: int, grace: timedelta
) -> dict[str, Any]:
    env = {
        "HOME": AGENT_HOME,
        "TMPDIR": AGENT_HOME,
        "HEADRACE_URL": api_url,
        "HEADRACE_ATTEMPT": str(attempt),
        "HEADRACE_JOBS_FOLDER": WORK,
        "HEADRACE_START_FOLDER": START,
        "HEADRACE_STOP_GRACE": f"{int(grace.total_seconds())}s",
    }
    return {
        "name": AGENT,
        "image": image,
        "args": ["serve", "agent"],
        "env": [*variables(env), {"name": TICKET_VARIABLE, "valueFrom": from_ticket(pod)}],
        "resources": AGENT_RESOURCES,
        "volumeMounts": [
            {"name": "agent", "mountPath": AGENT_HOME},
            {"name": "work", "mountPath": WORK},
            {"name": "start", "mountPath": START},
        ],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": UNPRIVILEGED | {"readOnlyRootFilesystem": True},
    }


def job_container(job: ProcessJob) -> dict[str, Any]:
    size = {"cpu": f"{round(job.cpu * 1000)}m"} if job.cpu else {}
    size |= {"memory": f"{memory_bytes(job.memory) >> 20}Mi"} if job.memory else {}
    return {
        "name": JOB,
        "image": job.image,
        "command": [SHELL, "-c", literal(WAIT_FOR_AGENT), "sh", START],
        "resources": {"requests": size, "limits": size},
        "volumeMounts": [
            {"name": "work", "mountPath": WORK},
            {"name": "start", "mountPath": START, "readOnly": True},
        ],
        # The script's output does not go there, so this is only what kept it from starting.
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": UNPRIVILEGED,
    }
