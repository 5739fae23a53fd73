"""What any executor needs to follow an application in a cluster. It is stored encrypted."""

from pydantic import BaseModel

from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.spark.clusters.kubernetes import Kubernetes
from headrace_executor.spark.clusters.rest_api import ClusterManager, Submission
from headrace_executor.spark.clusters.standalone import Standalone
from headrace_executor.spark.clusters.yarn import Yarn


class Handle(BaseModel):
    cluster: Cluster
    """As it was at the start, since it may be changed or pointed elsewhere."""
    submission: Submission
    secrets: list[str]
    submitted: bool = False
    said: str = ""
    """The last line about its state, so that only changes are logged."""
    read: int = 0
    """How many chunks of its output are in the log."""
    waiting_since: float | None = None
    stopping_since: float | None = None


def manager_of(cluster: Cluster) -> ClusterManager:
    master = cluster.master.strip()
    kind = Yarn if master == "yarn" else Kubernetes if master.startswith("k8s://") else Standalone
    return kind(cluster)
