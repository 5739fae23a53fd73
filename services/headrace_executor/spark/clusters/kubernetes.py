"""Kubernetes, through its API server. The driver is a pod, which makes its executors' pods."""

from dataclasses import replace
from typing import Any

from headrace_executor.clusters.following import TICKET_VARIABLE
from headrace_executor.clusters.kubernetes import FROM_INSIDE, Pods, namespace_url
from headrace_executor.clusters.pod_spec import (
    MANAGED,
    UNPRIVILEGED,
    from_ticket,
    literal,
    pod_manifest,
    variables,
)
from headrace_executor.clusters.pod_status import Cause, Pod
from headrace_executor.errors import JobError
from headrace_executor.spark.bundle import Bundle
from headrace_executor.spark.clusters.cluster_manager import (
    ClusterManager,
    SparkDriver,
    Status,
    Submission,
)
from headrace_executor.spark.conf import LaunchSettings

CONTAINER = "spark-kubernetes-driver"
LOG_LINES = 200
PHASES: dict[str, Any] = {"Pending": "starting", "Succeeded": "succeeded", "Failed": "failed"}


class Kubernetes(ClusterManager):
    title = Pods.title
    forgets_the_killed = True

    def fill(self, bundle: Bundle, settings: LaunchSettings, home: str | None) -> None:
        bundle.write(replace(settings, master=FROM_INSIDE))

    async def plan(self, driver: SparkDriver) -> Submission:
        url = namespace_url(self.cluster, driver.settings.conf.get("spark.kubernetes.namespace"))
        request = {"pod": pod_of(driver), "ticket": driver.env[TICKET_VARIABLE]}
        submission = Submission(urls=[url], request=request, id=driver.name)
        await self.status(submission)  # so that a wrong address or token fails at once
        return submission

    async def submit(self, submission: Submission) -> str:
        request = submission.request
        return (
            await self._pods(submission).create(request["pod"], request["ticket"])
        ).metadata.name

    async def status(self, submission: Submission) -> Status:
        pod = await self._pods(submission).find(str(submission.id))
        return status_of(pod) if pod else Status(phase="unknown", state="Deleted")

    async def kill(self, submission: Submission) -> None:
        await self._pods(submission).delete(str(submission.id))

    async def tidy(self, submission: Submission) -> None:
        await self.kill(submission)

    async def log(self, submission: Submission) -> str:
        return await self._pods(submission).log(str(submission.id), CONTAINER, LOG_LINES)

    def _pods(self, submission: Submission) -> Pods:
        return Pods(self.cluster, submission.urls[0])


def status_of(pod: Pod) -> Status:
    state, driver = pod.status.phase, pod.container(CONTAINER).state
    if driver.terminated:  # a sidecar may keep the pod running
        state = "Failed" if driver.terminated.exit_code else "Succeeded"
    own = pod.status if pod.status.reason else None
    why = own or driver.terminated or driver.waiting or pod.unschedulable or Cause()
    detail = "" if state == "Succeeded" else why.detail
    return Status(phase=PHASES.get(state, "running"), state=state, detail=detail)


def pod_of(driver: SparkDriver) -> dict[str, Any]:
    settings, shared = driver.settings, driver.settings.pod_spec
    own = settings.under("spark.kubernetes.")
    pull_secrets = filter(None, own.get("container.image.pullSecrets", "").split(","))
    metadata = {
        "name": driver.name,
        "labels": settings.under("spark.kubernetes.driver.label.")
        | {"spark-role": "driver"}
        | MANAGED,
        "annotations": settings.under("spark.kubernetes.driver.annotation."),
    }
    spec = {
        "serviceAccountName": own.get("authenticate.driver.serviceAccountName", "default"),
        "nodeSelector": shared["nodeSelector"]
        | settings.under("spark.kubernetes.node.selector.")
        | settings.under("spark.kubernetes.driver.node.selector."),
        "imagePullSecrets": shared["imagePullSecrets"]
        + [{"name": name.strip()} for name in pull_secrets],
        "containers": [container_of(driver)],
    }
    return pod_manifest(metadata, shared | spec)


def container_of(driver: SparkDriver) -> dict[str, Any]:
    own = driver.settings.under("spark.kubernetes.")
    image = own.get("driver.container.image") or own.get("container.image")
    if not image:
        raise JobError("Kubernetes needs an `image` that holds Spark, on the cluster or the job")
    plain = driver.settings.under("spark.kubernetes.driverEnv.") | driver.env
    del plain[TICKET_VARIABLE]
    place = f"-Dspark.driver.host=$POD_IP -Dspark.kubernetes.driver.pod.name={driver.name}"
    script = 'export SPARK_HOME="${SPARK_HOME:-/opt/spark}" && cd "$(mktemp -d)" && '
    memory = {"memory": f"{driver.mebibytes}Mi"}
    return {
        "name": CONTAINER,
        "image": image,
        "imagePullPolicy": own.get("container.image.pullPolicy", "IfNotPresent"),
        # Not `command`: the image's entrypoint gives its uid a name, without which Hadoop fails.
        "args": ["/bin/sh", "-c", literal(script + driver.shell_command(place))],
        "env": [
            *variables(plain),
            {"name": TICKET_VARIABLE, "valueFrom": from_ticket(driver.name)},
            {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
        ],
        "resources": {
            "requests": memory | {"cpu": own.get("driver.request.cores", str(driver.cores))},
            "limits": memory,
        },
        "securityContext": UNPRIVILEGED,
    }
