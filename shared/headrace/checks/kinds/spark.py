"""Are a cluster, a Spark application and their settings such as Spark could run?"""

import ipaddress
import re
from collections.abc import Iterator

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.checks.kinds.connections import WEB, check_reference
from headrace.definitions.jobs.spark_app import SparkAppJob
from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.problems import Path, listed, quoted
from headrace.definitions.sections.spark import QING_HOST, QING_USER, SET_ELSEWHERE, SparkSettings
from headrace.definitions.spelling import Speller
from headrace.templates.scanner import is_plain

PLACE = r"(?:[\w.-]+|\[[0-9A-Fa-f:]+\]):\d{1,5}"
MASTER = re.compile(
    rf"local(?:\[(?:\*|[1-9]\d*)(?:, ?\d+)?\])?|spark://{PLACE}(?:,{PLACE})*|yarn|k8s://\S+"
)
KEY = re.compile(r"[^\s=]+")
ONLY_ON_KUBERNETES = ("image", "namespace", "service_account")
MODULE_ENDINGS = (".py", ".zip", ".egg", ".whl")


def check_cluster(cluster: Cluster, subject: str, *, whole: bool) -> Iterator[Finding]:
    yield from check_conf((), subject, cluster.conf)
    for name, address in cluster.hosts.items():
        yield from _address(("hosts", name), subject, address)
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


def check_settings(
    at: Path, subject: str, settings: SparkSettings, known: KnownDefinitions
) -> Iterator[Finding]:
    yield from check_conf(at, subject, settings.conf)
    if settings.hive:
        yield from check_reference((*at, "hive"), subject, settings.hive, ("thrift://",), known)


def check_conf(at: Path, subject: str, conf: dict[str, str]) -> Iterator[Finding]:
    for key, value in conf.items():
        path, start = (*at, "conf", key), f"{subject} sets {quoted(key)}"
        if key in SET_ELSEWHERE:
            yield Finding(path, f"{start}, which it may not: {SET_ELSEWHERE[key]}")
        elif not KEY.fullmatch(key):
            advice = "Write each setting as KEY: VALUE"
            yield Finding(path, f"{start}, which is no setting's key", advice=advice)
        elif host := QING_HOST.fullmatch(key):
            other = f"qing.host{host[1]}.{'value' if host[2] == 'name' else 'name'}"
            if other not in conf:
                yield Finding(path, f"{start}, but not {quoted(other)}")
            elif host[2] == "value":
                yield from _address(path, subject, value)
        elif key.startswith("qing.") and key != QING_USER:
            advice = f"There are {QING_USER}, qing.hostN.name and qing.hostN.value"
            yield Finding(path, f"{start}, which means nothing here", advice=advice)


def check_application(
    at: Path, subject: str, job: SparkAppJob, known: KnownDefinitions
) -> Iterator[Finding]:
    program = job.program.lower()
    if is_plain(program) and not program.endswith((".jar", ".py")):
        yield Finding((*at, "program"), f'the "program" of {subject} must end in .jar or .py')
    elif program.endswith(".py") and job.main_class:
        yield Finding((*at, "main_class"), f'{subject} runs Python, which has no "main_class"')
    elif program.endswith(".jar") and job.modules:
        advice = 'Put jars in "dependencies"'
        yield Finding(
            (*at, "modules"), f'{subject} runs a jar, which has no "modules"', advice=advice
        )
    for index, name in enumerate(job.dependencies):
        if name.lower().endswith(MODULE_ENDINGS):
            message = f"{subject} has {quoted(name)} among its jars"
            yield Finding((*at, "dependencies", index), message, advice='Move it to "modules"')
    cluster, version = known.catalog.resource("Cluster", job.cluster), job.spark_version
    if not isinstance(cluster, Cluster) or known.is_flawed("Cluster", cluster.name):
        return
    if version and is_plain(version) and version not in cluster.versions:
        message = f"{subject} asks for Spark {quoted(version)}, which the cluster does not list"
        advice = f'Its "versions" has {listed(cluster.versions, "and") or "none"}'
        meant = Speller(cluster.versions), version
        yield Finding((*at, "spark_version"), message, meant=meant, advice=advice)


def _address(path: Path, subject: str, address: str) -> Iterator[Finding]:
    try:
        ipaddress.ip_address(address if is_plain(address) else "::1")
    except ValueError:
        yield Finding(path, f"{subject} gives a host {quoted(address)}, which is no IP address")
