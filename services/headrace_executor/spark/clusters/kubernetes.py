"""Kubernetes, through its API server. The driver is a pod, which makes its executors' pods."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx

from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.errors import JobError
from headrace_executor.spark.bundle import Bundle
from headrace_executor.spark.clusters.rest_api import (
    ClusterManager,
    SparkDriver,
    Status,
    Submission,
    Unanswered,
    error_message,
)
from headrace_executor.spark.conf import LaunchSettings

FROM_INSIDE = "k8s://https://kubernetes.default.svc"
ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
CONTAINER = "spark-kubernetes-driver"
TICKET = "HEADRACE_TICKET"
LOG_LINES = 200
PHASES: dict[str, Any] = {"Pending": "starting", "Succeeded": "succeeded", "Failed": "failed"}


class Kubernetes(ClusterManager):
    title = "Kubernetes"
    forgets_the_killed = True

    def __init__(self, cluster: Cluster) -> None:
        """The executor's own service account is shown to no server but its own."""
        is_own = cluster.master.strip().removesuffix(":443") == FROM_INSIDE and not cluster.api
        if is_own and not cluster.token and (ACCOUNT / "token").exists():
            own = {"token": ACCOUNT / "token", "certificate": ACCOUNT / "ca.crt"}
            cluster = cluster.model_copy(update={key: own[key].read_text() for key in own})
        super().__init__(cluster)

    def fill(self, bundle: Bundle, settings: LaunchSettings, home: str | None) -> None:
        bundle.write(replace(settings, master=FROM_INSIDE))

    async def plan(self, driver: SparkDriver) -> Submission:
        server = (self.cluster.api or driver.settings.master.removeprefix("k8s://")).rstrip("/")
        namespace = driver.settings.conf.get("spark.kubernetes.namespace", "default")
        url = f"{'' if '://' in server else 'https://'}{server}/api/v1/namespaces/{namespace}"
        request = {"pod": pod_of(driver), "ticket": driver.env[TICKET]}
        submission = Submission(urls=[url], request=request, id=driver.name)
        await self.status(submission)  # so that a wrong address or token fails at once
        return submission

    async def submit(self, submission: Submission) -> str:
        """The pod waits for its Secret, which goes when the pod goes."""
        url, name = submission.urls[0], submission.id
        # A quota that the pod itself has filled would refuse it before its name is seen as taken.
        answer = await self.ask("GET", f"{url}/pods/{name}", (404,))
        if answer.status_code == httpx.codes.NOT_FOUND:
            answer = await self.ask("POST", f"{url}/pods", json=submission.request["pod"])
        owner = {"apiVersion": "v1", "kind": "Pod", "name": name}
        owner["uid"] = self.read(answer, "metadata", "uid")
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "ownerReferences": [owner]},
            "stringData": {"ticket": submission.request["ticket"]},
        }
        try:
            answer = await self.ask("POST", f"{url}/secrets", (409,), json=secret)
            if not answer.is_success and self.read(answer, "reason") != "AlreadyExists":
                raise Unanswered(f"{self.title} answered 409: {error_message(answer)}")
        except JobError as error:
            if not isinstance(error, Unanswered):  # refused, so the pod would wait for ever
                await self.kill(submission)
            raise
        return str(name)

    async def status(self, submission: Submission) -> Status:
        answer = await self.ask("GET", f"{submission.urls[0]}/pods/{submission.id}", (404,))
        if answer.status_code == httpx.codes.NOT_FOUND:
            return Status(phase="unknown", state="Deleted")
        return status_of(self.read(answer, "status"))

    async def kill(self, submission: Submission) -> None:
        await self.ask("DELETE", f"{submission.urls[0]}/pods/{submission.id}", (404,))

    async def tidy(self, submission: Submission) -> None:
        await self.kill(submission)

    async def log(self, submission: Submission) -> str:
        url = f"{submission.urls[0]}/pods/{submission.id}/log"
        params = {"container": CONTAINER, "tailLines": LOG_LINES}
        return (await self.ask("GET", url, params=params)).text


def status_of(pod: dict[str, Any]) -> Status:
    state, why = pod.get("phase", "Pending"), pod
    for condition in pod.get("conditions", ()):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            why = condition
    for container in pod.get("containerStatuses", ()):
        if container["name"] == CONTAINER:
            ended = container["state"].get("terminated")
            if ended:  # a sidecar may keep the pod running
                state = "Failed" if ended["exitCode"] else "Succeeded"
            why = pod if pod.get("reason") else ended or container["state"].get("waiting") or {}
    detail = ": ".join(filter(None, (why.get("reason"), why.get("message"))))
    is_plain = state == "Succeeded"
    return Status(
        phase=PHASES.get(state, "running"), state=state, detail="" if is_plain else detail
    )


def pod_of(driver: SparkDriver) -> dict[str, Any]:
    settings = driver.settings
    own = settings.under("spark.kubernetes.")
    image = own.get("driver.container.image") or own.get("container.image")
    if not image:
        raise JobError("Kubernetes needs an `image` that holds Spark, on the cluster or the job")
    plain = settings.under("spark.kubernetes.driverEnv.") | driver.env
    env: list[dict[str, Any]] = [
        *({"name": name, "value": value} for name, value in plain.items() if name != TICKET),
        {"name": TICKET, "valueFrom": {"secretKeyRef": {"name": driver.name, "key": "ticket"}}},
        {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
    ]
    place = f"-Dspark.driver.host=$POD_IP -Dspark.kubernetes.driver.pod.name={driver.name}"
    script = 'export SPARK_HOME="${SPARK_HOME:-/opt/spark}" && cd "`mktemp -d`" && '
    memory = {"memory": f"{driver.mebibytes}Mi"}
    container = {
        "name": CONTAINER,
        "image": image,
        "imagePullPolicy": own.get("container.image.pullPolicy", "IfNotPresent"),
        "command": ["/bin/sh", "-c", script + driver.shell_command(place)],
        "env": env,
        "resources": {
            "requests": memory | {"cpu": own.get("driver.request.cores", str(driver.cores))},
            "limits": memory,
        },
    }
    pull_secrets = filter(None, own.get("container.image.pullSecrets", "").split(","))
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": driver.name,
            "labels": settings.under("spark.kubernetes.driver.label.")
            | {"spark-role": "driver", "app.kubernetes.io/managed-by": "headrace"},
            "annotations": settings.under("spark.kubernetes.driver.annotation."),
        },
        "spec": {
            "restartPolicy": "Never",
            "serviceAccountName": own.get("authenticate.driver.serviceAccountName", "default"),
            "nodeSelector": settings.under("spark.kubernetes.node.selector.")
            | settings.under("spark.kubernetes.driver.node.selector."),
            "imagePullSecrets": [{"name": name.strip()} for name in pull_secrets],
            "hostAliases": settings.host_aliases,
            "containers": [container],
        },
    }
