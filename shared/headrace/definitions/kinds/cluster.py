"""A cluster: where Spark applications and, on Kubernetes, script jobs with an image run."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from headrace.definitions.fields import Language, Model, Name, Text, Texts, as_lower
from headrace.definitions.hints import Hint


class Toleration(Model):
    """A taint of Kubernetes nodes that does not keep pods away."""

    key: Text
    """The taint's key."""
    value: Text | None = None
    """The taint's value. Default: any."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect. Default: any."""


class Cluster(Model):
    """Where Spark applications and, on Kubernetes, script jobs with an `image` run. One named
    `local` always exists."""

    kind: Literal["Cluster"]
    name: Name
    """The name that jobs and containers refer to it by."""
    description: Text | None = None
    master: Annotated[Text, Language.TEXT]
    """`local[*]`, `spark://HOST:PORT`, `yarn` or `k8s://https://HOST:PORT`."""
    deploy_mode: Annotated[Literal["client", "cluster"], BeforeValidator(as_lower), Hint.MAIN] = (
        "client"
    )
    """Where Spark's driver runs: on the executor's machine, or in the cluster, where it holds no
    slot."""
    conf: Annotated[dict[str, Text], Language.TEXT, Hint.MAIN] = {}
    """Spark settings for all of its applications."""
    image: Annotated[Text | None, Language.TEXT] = None
    """On Kubernetes: the image that holds Spark."""
    namespace: Annotated[Text | None, Language.TEXT] = None
    """On Kubernetes: where the pods are made."""
    service_account: Annotated[Text | None, Language.TEXT] = None
    """On Kubernetes: the service account of Spark's driver."""
    script_service_account: Annotated[Text | None, Language.TEXT] = None
    """On Kubernetes: the service account whose token script jobs get. Default: they get none."""
    agent_image: Annotated[Text | None, Language.TEXT] = None
    """On Kubernetes: Headrace's own image, which runs beside each script job. Default: the
    executor's `HEADRACE_AGENT_IMAGE`, which the Helm chart sets."""
    run_as_user: int | None = Field(default=None, ge=1, lt=2**31)
    """On Kubernetes: the uid that pods run as. Default: 65534 for script jobs, 185 for Spark."""
    pull_secrets: Annotated[Texts, Language.TEXT] = []
    """On Kubernetes: the Secrets in the `namespace` with which images are pulled."""
    node_selector: Annotated[dict[str, Text], Language.TEXT] = {}
    """On Kubernetes: the labels that a node must have to run the pods."""
    tolerations: list[Toleration] = []
    """On Kubernetes: the taints that such a node may have."""
    hosts: Annotated[dict[str, Text], Language.TEXT] = {}
    """Host names, each with the IP address that it stands for."""
    hadoop_user: Annotated[Text | None, Language.TEXT] = None
    """The user that applications act as in Hadoop and Hive."""
    versions: Annotated[dict[Text, Text], Language.TEXT] = {}
    """The allowed values of `spark_version`, each with its Spark home or, on Kubernetes, its
    image."""
    spark_home: Annotated[Text | None, Language.TEXT] = None
    """Where Spark is installed on YARN's machines (default: /opt/spark), or on the executor's
    machine (default: that of pyspark)."""
    api: Annotated[Text | None, Language.TEXT] = None
    """For cluster mode: the URL of the master's REST gateway, or of YARN's ResourceManager."""
    token: Annotated[Text | None, Language.TEXT, Hint.SECRET] = None
    """A bearer token for Kubernetes, or for the `api`. It is stored as a secret."""
    certificate: Annotated[Text | None, Language.TEXT, Hint.LINES] = None
    """The authority that signed the certificate of Kubernetes or the `api`, in PEM form."""
    headrace_url: Annotated[Text | None, Language.TEXT] = None
    """For cluster mode and script jobs: the URL at which the cluster reaches Headrace. Default: the
    URL that executors use."""


LOCAL = Cluster.model_construct(kind="Cluster", name="local", master="local[*]")
