"""Checks Spark's kinds: Cluster, Container and Function."""

import re
from collections.abc import Iterable, Iterator

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.checks.uses import check_file_names, check_scheme, check_uses
from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.kinds.container import Container
from headrace.definitions.kinds.function import Function
from headrace.definitions.problems import Fault, listed, quoted
from headrace.definitions.sections.spark import address_faults, conf_faults
from headrace.definitions.template_fields import is_plain
from headrace.definitions.url_schemes import HIVE, WEB

PLACE = r"(?:[\w.-]+|\[[0-9A-Fa-f:]+\]):\d{1,5}"
MASTER = re.compile(
    rf"local(?:\[(?:\*|[1-9]\d*)(?:, ?\d+)?\])?|spark://{PLACE}(?:,{PLACE})*|yarn|k8s://\S+"
)
ONLY_ON_KUBERNETES = (
    *("image", "namespace", "service_account", "script_service_account", "agent_image"),
    *("run_as_user", "pull_secrets", "node_selector", "tolerations"),
)
CLASS_NAME = re.compile(r"(?!\d)[\w$]+(?:\.(?!\d)[\w$]+)*")


def check_cluster(cluster: Cluster, subject: str, *, whole: bool) -> Iterator[Finding]:
    yield from as_findings(subject, conf_faults(cluster.conf))
    for name, address in cluster.hosts.items():
        yield from as_findings(subject, address_faults(("hosts", name), address))
    for key, url in (("api", cluster.api), ("headrace_url", cluster.headrace_url)):
        if url and is_plain(url) and not url.strip().lower().startswith(WEB):
            yield Finding((key,), f'the "{key}" of {subject} must start with {listed(WEB)}')
    if whole and is_plain(cluster.master):
        yield from _master(cluster, subject)


def _master(cluster: Cluster, subject: str) -> Iterator[Finding]:
    master, is_remote = cluster.master.strip(), cluster.deploy_mode == "cluster"
    if not MASTER.fullmatch(master):
        advice = "Write local[*], spark://HOST:PORT, yarn or k8s://https://HOST:PORT"
        yield Finding(("master",), f"{subject} has a master that Spark cannot use", advice=advice)
    elif is_remote and master.startswith("local"):
        message = f'{subject} is local, so it has no "cluster" mode'
        yield Finding(("deploy_mode",), message, advice='Leave out "deploy_mode"')
    elif is_remote and master == "yarn" and not cluster.api:
        advice = "That is its ResourceManager's URL, such as http://resourcemanager:8088"
        yield Finding(("master",), f'{subject} needs "api" for cluster mode', advice=advice)
    elif not master.startswith("k8s://"):
        for key in ONLY_ON_KUBERNETES:
            if getattr(cluster, key):
                yield Finding((key,), f'{subject} has "{key}", which only Kubernetes uses')


def check_container(
    container: Container, subject: str, known: KnownDefinitions
) -> Iterator[Finding]:
    yield from as_findings(subject, conf_faults(container.conf))
    yield from check_uses((), subject, container.uses(), known)
    yield from check_scheme(("hive",), subject, container.hive or "", HIVE, known)
    yield from check_file_names((), subject, container)


def check_function(function: Function, subject: str) -> Iterator[Finding]:
    if "-" in function.name:
        advice = f"Call it {quoted(function.name.replace('-', '_'))}"
        yield Finding(("name",), f"{subject} has a -, which SQL reads as minus", advice=advice)
    if not CLASS_NAME.fullmatch(function.class_):
        advice = "Write it with its package, such as com.example.Initials"
        yield Finding(("class",), f'the "class" of {subject} is no Java name', advice=advice)
    yield from check_file_names((), subject, function)


def as_findings(subject: str, faults: Iterable[Fault]) -> Iterator[Finding]:
    return (Finding(key, f"{subject} {message}", advice=advice) for key, message, advice in faults)
