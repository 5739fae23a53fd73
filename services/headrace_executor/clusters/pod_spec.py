"""The parts that every pod of Headrace's has, with which it passes Pod Security `restricted`."""

from typing import Any

from headrace.definitions.kinds.cluster import Cluster

TICKET_KEY = "ticket"
MANAGED = {"app.kubernetes.io/managed-by": "headrace"}
UNPRIVILEGED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def pod_manifest(metadata: dict[str, Any], spec: dict[str, Any]) -> dict[str, Any]:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def shared_spec(cluster: Cluster, default_uid: int, hosts: dict[str, str]) -> dict[str, Any]:
    """The uid is always given: a kubelet refuses an image whose own user is root, or a name."""
    return {
        "restartPolicy": "Never",
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": cluster.run_as_user or default_uid,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "imagePullSecrets": [{"name": name} for name in cluster.pull_secrets],
        "nodeSelector": cluster.node_selector,
        "tolerations": [
            each.model_dump(exclude_none=True)
            | {"operator": "Exists" if each.value is None else "Equal"}
            for each in cluster.tolerations
        ],
        "hostAliases": [{"ip": address, "hostnames": [name]} for name, address in hosts.items()],
    }


def literal(text: str) -> str:
    """Kubernetes expands $(NAME), and makes $ of $$, in a container's arguments and variables."""
    return text.replace("$", "$$")


def variables(values: dict[str, str]) -> list[dict[str, Any]]:
    return [{"name": name, "value": literal(value)} for name, value in values.items()]


def from_ticket(pod: str) -> dict[str, Any]:
    """The `valueFrom` of the variable that holds the ticket. Its Secret has the pod's name."""
    return {"secretKeyRef": {"name": pod, "key": TICKET_KEY}}
