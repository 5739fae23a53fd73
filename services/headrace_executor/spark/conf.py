"""Merges an application's Spark settings: defaults, then the cluster's, its size and the job's."""

import ipaddress
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.sections.spark import QING_HOST, QING_USER, SET_ELSEWHERE, Preset, Size
from headrace.portability.credentials import SECRET_NAME
from headrace_executor.clusters.pod_spec import shared_spec
from headrace_executor.errors import JobError
from headrace_executor.runtime.connection_urls import login, parts_of
from headrace_executor.spark.application import Application

LOOPBACK = "127.0.0.1"
SPARK_UID = 185  # in the images that Spark publishes, and those that its own tool builds
PRESETS: dict[Preset, Size] = {
    "low": Size(memory="2g"),
    "medium": Size(memory="4g"),
    "high": Size(memory="8g"),
    "8c32g": Size(cores=4, memory="16g", executors=2),
    "16c64g": Size(cores=4, memory="16g", executors=4),
    "32c128g": Size(cores=4, memory="16g", executors=8),
}
MEBIBYTES = {"m": 1, "g": 1 << 10, "t": 1 << 20}
AMOUNT = re.compile(r"(?i)\s*(\d+)\s*([mgt]?)i?b?\s*")
HOST_NAME = re.compile(r"[\w.-]+")
STRICT = {"spark.sql.ansi.enabled": "true", "spark.sql.storeAssignmentPolicy": "ANSI"}
# With a class loader for each session, Spark would compile the same code anew for each, and ask the
# driver over the network for each class that its compiler looks for.
SHARED_CODE = {"spark.sql.artifact.isolation.enabled": "false"}
REDACTED = r"(?i)secret|password|token|access[.]?key|redaction\.string"


@dataclass(frozen=True, slots=True)
class LaunchSettings:
    master: str
    conf: dict[str, str]
    hosts: dict[str, str]
    hadoop_user: str | None
    pod_spec: dict[str, Any] = field(default_factory=dict)
    """On Kubernetes: what the pods of the driver and the Spark executors have in common."""

    @property
    def is_local(self) -> bool:
        return self.master.startswith("local")

    @property
    def driver_mebibytes(self) -> int:
        return self.mebibytes("spark.driver.memory", 1024)

    def mebibytes(self, key: str, default: int) -> int:
        return mebibytes(self.conf[key], key) if key in self.conf else default

    def under(self, prefix: str) -> dict[str, str]:
        return {key[len(prefix) :]: self.conf[key] for key in self.conf if key.startswith(prefix)}


def java_options_keys(role: str) -> tuple[str, str]:
    return f"spark.{role}.defaultJavaOptions", f"spark.{role}.extraJavaOptions"


def settings_for(
    application: Application, cluster: Cluster, name: str, mode: str
) -> LaunchSettings:
    master, hive = cluster.master.strip(), application.hive
    is_local = master.startswith("local")
    size = PRESETS[application.size] if isinstance(application.size, str) else application.size
    hosts, user = dict(cluster.hosts), (login(hive)[0] if hive else None) or cluster.hadoop_user
    conf = STRICT | {"spark.ui.showConsoleProgress": "false", "spark.app.name": name}
    conf |= local_defaults() if is_local else {}
    conf |= application.defaults
    chosen = of_size(size, is_local) | of_hive(hive) | application.agency
    for layer in (cluster.conf, chosen, application.conf):
        hosts |= qing_hosts(layer)
        user = layer.get(QING_USER, user)
        conf |= plain(layer)
    if is_local and size and size.cores and master == "local[*]":
        master = f"local[{min(size.cores * (size.executors or 1), os.cpu_count() or 1)}]"
    if is_local:
        conf |= {"spark.driver.host": LOOPBACK, "spark.driver.bindAddress": LOOPBACK}
    given = {"spark.app.name": application.name, "spark.yarn.queue": application.queue}
    conf |= {key: value for key, value in given.items() if value}
    if master.startswith("k8s://"):
        conf |= of_kubernetes(application, cluster, mode)
    if user and not is_local:
        conf["spark.executorEnv.HADOOP_USER_NAME"] = user
    conf["spark.sql.variable.substitute"] = "false"
    return LaunchSettings(
        master, conf, checked(hosts), user, shared_spec(cluster, SPARK_UID, hosts)
    )


def local_defaults() -> dict[str, str]:
    return {
        "spark.ui.enabled": "false",
        "spark.authenticate": "true",  # loopback is open to every user of the machine
        "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
    }


def of_size(size: Size | None, is_local: bool) -> dict[str, str]:
    if size is None:
        return {}
    conf: dict[str, object] = {
        "spark.executor.memory": size.memory,
        "spark.executor.cores": size.cores,
        "spark.executor.instances": size.executors,
    }
    if size.executors:  # standalone counts cores, not executors
        conf["spark.executor.cores"] = size.cores or 1
        conf["spark.cores.max"] = (size.cores or 1) * size.executors
    if is_local and size.memory:  # the driver does the executors' work
        machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20
        wanted = mebibytes(size.memory, "size") * (size.executors or 1)
        conf["spark.driver.memory"] = f"{min(wanted, machine * 3 // 4)}m"
    return {key: str(value) for key, value in conf.items() if value}


def of_hive(hive: Connection | None) -> dict[str, str]:
    if hive is None:
        return {}
    if parts_of(hive.url)["scheme"].lower() != "thrift://":
        raise JobError(f'hive: the URL of the connection "{hive.name}" must be thrift://HOST:PORT')
    addresses = hive.url.strip().partition("?")[0].split(",")
    uris = ",".join(f"thrift://{parts_of(each)['place'].rstrip('/')}" for each in addresses)
    return {"hive.metastore.uris": uris} | hive.options


def of_kubernetes(application: Application, cluster: Cluster, mode: str) -> dict[str, str]:
    image = application.image or cluster.versions.get(application.version or "") or cluster.image
    given = {
        "spark.kubernetes.container.image": image,
        "spark.kubernetes.namespace": cluster.namespace,
        "spark.kubernetes.authenticate.driver.serviceAccountName": cluster.service_account,
        "spark.kubernetes.authenticate.oauthToken": cluster.token if mode == "client" else None,
    }
    return {key: value for key, value in given.items() if value}


def plain(layer: dict[str, str]) -> dict[str, str]:
    """The settings as Spark takes them. It would drop a Hadoop or Hive key with no prefix."""
    if key := next((key for key in layer if key in SET_ELSEWHERE), None):
        raise JobError(f"conf cannot set {key}: {SET_ELSEWHERE[key]}")
    conf = {
        key if key.startswith("spark.") else f"spark.hadoop.{key}": value
        for key, value in layer.items()
        if not key.startswith("qing.")
    }
    if "spark.hadoop.hive.metastore.uris" in conf:
        return {"spark.sql.catalogImplementation": "hive"} | conf
    return conf


def qing_hosts(layer: dict[str, str]) -> dict[str, str]:
    numbers = {match[1] for key in layer if (match := QING_HOST.fullmatch(key))}
    try:
        return {layer[f"qing.host{n}.name"]: layer[f"qing.host{n}.value"] for n in sorted(numbers)}
    except KeyError as error:
        raise JobError(f"conf lacks {error.args[0]}: a host needs its name and value") from None


def checked(hosts: dict[str, str]) -> dict[str, str]:
    for name, address in hosts.items():
        if not HOST_NAME.fullmatch(name):
            raise JobError(f'hosts: "{name}" is not a host name')
        try:
            ipaddress.ip_address(address)
        except ValueError:
            raise JobError(f'hosts: "{address}", for {name}, is not an IP address') from None
    return hosts


def mebibytes(amount: str, key: str) -> int:
    if not (match := AMOUNT.fullmatch(amount)):
        raise JobError(f'{key} must be an amount such as 512m or 4g, not "{amount}"')
    return int(match[1]) * MEBIBYTES[match[2].lower() or "m"]


def redaction(conf: dict[str, str], secrets: Collection[str]) -> dict[str, str]:
    """Keeps secrets out of Spark's UI and event log: settings by their key, plans by their text."""
    keys = [
        literally(key)
        for key, value in conf.items()
        if SECRET_NAME.search(key) or any(secret in value for secret in secrets if secret)
    ]
    texts = [literally(secret) for secret in sorted(secrets, key=len, reverse=True) if secret]
    patterns = {"spark.redaction.regex": [REDACTED, *keys], "spark.redaction.string.regex": texts}
    return {
        key: "|".join(filter(None, (conf.get(key), *parts)))
        for key, parts in patterns.items()
        if parts
    }


def literally(text: str) -> str:
    """A Java pattern."""
    return re.sub(r"[^A-Za-z0-9]", lambda match: rf"\x{{{ord(match[0]):x}}}", text)
