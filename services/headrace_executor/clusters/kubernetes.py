"""Makes, reads and deletes the pods of one namespace, through Kubernetes' API server."""

from pathlib import Path
from typing import Any

import httpx
from pydantic import ValidationError

from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.clusters.pod_spec import TICKET_KEY
from headrace_executor.clusters.pod_status import Pod
from headrace_executor.clusters.rest_api import RestApi, Unanswered, error_message
from headrace_executor.errors import JobError

FROM_INSIDE = "k8s://https://kubernetes.default.svc"
ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


class OverQuota(JobError):
    """The namespace has no room for the pod at the moment."""


def namespace_url(cluster: Cluster, namespace: str | None) -> str:
    server = (cluster.api or cluster.master).strip().removeprefix("k8s://").rstrip("/")
    scheme = "" if "://" in server else "https://"
    return f"{scheme}{server}/api/v1/namespaces/{namespace or 'default'}"


class Pods(RestApi):
    title = "Kubernetes"

    def __init__(self, cluster: Cluster, url: str) -> None:
        """The executor's own service account is shown to no server but its own."""
        is_own = cluster.master.strip().removesuffix(":443") == FROM_INSIDE and not cluster.api
        if is_own and not cluster.token and (ACCOUNT / "token").exists():
            own = {"token": ACCOUNT / "token", "certificate": ACCOUNT / "ca.crt"}
            cluster = cluster.model_copy(update={key: own[key].read_text() for key in own})
        super().__init__(cluster)
        self._url = url

    async def create(self, manifest: dict[str, Any], ticket: str) -> Pod:
        """It may be repeated. The pod waits for its Secret, which goes when the pod goes."""
        name = manifest["metadata"]["name"]
        # A quota that the pod itself has filled would refuse it before its name is seen as taken.
        pod = await self.find(name) or await self._post(manifest)
        owner = {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": pod.metadata.uid}
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "ownerReferences": [owner]},
            "stringData": {TICKET_KEY: ticket},
        }
        try:
            answer = await self.ask("POST", f"{self._url}/secrets", (409,), json=secret)
            if not answer.is_success and self.read(answer, "reason") != "AlreadyExists":
                raise Unanswered(f"{self.title} answered 409: {error_message(answer)}")
        except JobError as error:
            if not isinstance(error, Unanswered):  # refused, so the pod would wait for ever
                await self.delete(name)
            raise
        return pod

    async def find(self, name: str) -> Pod | None:
        answer = await self.ask("GET", f"{self._url}/pods/{name}", (404,))
        return None if answer.status_code == httpx.codes.NOT_FOUND else self._pod(self.read(answer))

    async def labelled(self, label: str, value: str) -> list[Pod]:
        answer = await self.ask(
            "GET", f"{self._url}/pods", params={"labelSelector": f"{label}={value}"}
        )
        return [self._pod(each) for each in self.read(answer, "items")]

    async def delete(self, name: str) -> None:
        await self.ask("DELETE", f"{self._url}/pods/{name}", (404,))

    async def log(self, name: str, container: str, lines: int) -> str:
        params = {"container": container, "tailLines": lines}
        return (await self.ask("GET", f"{self._url}/pods/{name}/log", params=params)).text

    async def _post(self, manifest: dict[str, Any]) -> Pod:
        answer = await self.ask("POST", f"{self._url}/pods", (403,), json=manifest)
        if not answer.is_success:
            kind = OverQuota if "exceeded quota" in error_message(answer) else JobError
            raise kind(f"{self.title} answered 403: {error_message(answer)}")
        return self._pod(self.read(answer))

    def _pod(self, body: object) -> Pod:
        try:
            return Pod.model_validate(body)
        except ValidationError:
            raise Unanswered(f"what answers at {self._url} is not {self.title}") from None
