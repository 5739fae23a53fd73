"""A cluster: where Spark applications run."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from headrace.definitions.fields import Language, Model, Name, Text, as_lower
from headrace.definitions.hints import Hint


class Cluster(Model):
    """Where Spark applications run. One named `local` always exists."""

    kind: Literal["Cluster"]
    name: Name
    """What jobs and containers call it."""
    description: Text | None = None
    master: Annotated[Text, Language.TEXT]
    """`local[*]`, `spark://HOST:PORT`, `yarn` or `k8s://https://HOST:PORT`."""
    deploy_mode: Annotated[Literal["client", "cluster"], BeforeValidator(as_lower), Hint.MAIN] = (
        "client"
    )
    """Where the driver runs: beside the executor, or in the cluster, where it holds no slot."""
    conf: Annotated[dict[str, Text], Language.TEXT, Hint.MAIN] = {}
    """Spark settings for all of its applications."""
    image: Annotated[Text | None, Language.TEXT] = None
    """On Kubernetes: the image that holds Spark."""
    namespace: Annotated[Text | None, Language.TEXT] = None
    """On Kubernetes: where the pods are made."""
    service_account: Annotated[Text | None, Language.TEXT] = None
    """On Kubernetes: that of the driver."""
    hosts: Annotated[dict[str, Text], Language.TEXT] = {}
    """Host names, each with the IP address that it stands for."""
    hadoop_user: Annotated[Text | None, Language.TEXT] = None
    """Who applications act as towards Hadoop and Hive."""
    versions: Annotated[dict[Text, Text], Language.TEXT] = {}
    """What `spark_version` may name, each with its Spark home or, on Kubernetes, its image."""
    spark_home: Annotated[Text | None, Language.TEXT] = None
    """Where Spark is installed: on YARN's machines (/opt/spark), or the executor's (pyspark)."""
    api: Annotated[Text | None, Language.TEXT] = None
    """For cluster mode: the URL of the master's REST gateway, or of YARN's ResourceManager."""
    token: Annotated[Text | None, Language.TEXT, Hint.SECRET] = None
    """A bearer token for Kubernetes, or for the `api`. It is stored as a secret."""
    certificate: Annotated[Text | None, Language.TEXT, Hint.LINES] = None
    """The authority that signed the certificate of Kubernetes or the `api`, in PEM form."""
    headrace_url: Annotated[Text | None, Language.TEXT] = None
    """For cluster mode: where the cluster reaches Headrace. Unless set: where executors do."""


LOCAL = Cluster.model_construct(kind="Cluster", name="local", master="local[*]")
