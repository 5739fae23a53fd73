"""What any executor needs to follow an application in a cluster. It is stored encrypted."""

from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.clusters.following import ClusterHandle
from headrace_executor.spark.clusters.cluster_manager import ClusterManager, Submission
from headrace_executor.spark.clusters.kubernetes import Kubernetes
from headrace_executor.spark.clusters.standalone import Standalone
from headrace_executor.spark.clusters.yarn import Yarn


class Handle(ClusterHandle):
    submission: Submission
    secrets: list[str]
    submitted: bool = False
    read: int = 0
    """How many chunks of its output are in the log."""
    waiting_since: float | None = None


def manager_of(cluster: Cluster) -> ClusterManager:
    master = cluster.master.strip()
    kind = Yarn if master == "yarn" else Kubernetes if master.startswith("k8s://") else Standalone
    return kind(cluster)
