"""The interface of a cluster manager, and the HTTP requests that all of them share."""

import base64
import shlex
import ssl
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import httpx
from pydantic import BaseModel

from headrace.certificates import trusted_certificates
from headrace.definitions.kinds.cluster import Cluster
from headrace.service.cancellation import cancellable
from headrace_executor.errors import JobError
from headrace_executor.spark.bundle import Bundle
from headrace_executor.spark.conf import LaunchSettings
from headrace_executor.spark.launcher_jar import JAR, JAVA_OPTIONS, MAIN_CLASS

TIMEOUT = 20.0
LOG_TAIL = 64 * 1024
LEAST_OVERHEAD = 384
TRANSIENT = (httpx.codes.REQUEST_TIMEOUT, httpx.codes.CONFLICT, httpx.codes.TOO_MANY_REQUESTS)


class Unanswered(JobError):
    """The manager may or may not have done what it was asked."""


class Status(BaseModel):
    phase: Literal["starting", "running", "succeeded", "failed", "unknown"]
    state: str
    """In the manager's own words."""
    detail: str = ""


class Submission(BaseModel):
    """All that is needed to submit, follow and kill one application."""

    urls: list[str]
    request: dict[str, Any]
    id: str | None = None
    user: str | None = None


@dataclass(frozen=True, slots=True)
class SparkDriver:
    """What the manager is to start."""

    name: str
    settings: LaunchSettings
    java_options: list[str]
    env: dict[str, str]
    launcher: bytes
    launcher_url: str
    spark_home: str | None
    is_python: bool

    @property
    def cores(self) -> int:
        cores = self.settings.conf.get("spark.driver.cores", "1").strip()
        if not cores.isdecimal():
            raise JobError(f'spark.driver.cores must be a whole number, not "{cores}"')
        return int(cores)

    @property
    def mebibytes(self) -> int:
        """The memory of its container: Java's heap, and room for the rest."""
        heap = self.settings.driver_mebibytes
        overhead = max(LEAST_OVERHEAD, heap * (40 if self.is_python else 10) // 100)
        return heap + self.settings.mebibytes("spark.driver.memoryOverhead", overhead)

    def shell_command(self, more: str = "") -> str:
        """The command that starts the driver in a container. The launcher's jar is inline."""
        heap, conf = f"-Xmx{self.settings.driver_mebibytes}m", self.settings.conf
        first = conf.get("spark.driver.extraClassPath")
        path = f'{JAR}:"$HADOOP_CONF_DIR:$SPARK_HOME/jars/*"'
        return (
            f"echo {base64.b64encode(self.launcher).decode()} | base64 -d > {JAR} && "
            f'exec "${{JAVA_HOME:+$JAVA_HOME/bin/}}java" '
            f"{shlex.join([*JAVA_OPTIONS, heap, *self.java_options])} {more} "
            f"-cp {shlex.quote(first) + ':' if first else ''}{path} {MAIN_CLASS}"
        )


class ClusterManager(ABC):
    title: ClassVar[str]
    forgets_the_killed: ClassVar[bool] = False

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    @abstractmethod
    def fill(self, bundle: Bundle, settings: LaunchSettings, home: str | None) -> None:
        """Write what the driver starts with."""

    @abstractmethod
    async def plan(self, driver: SparkDriver) -> Submission:
        """Plans the submission. If the manager lets us choose its id, `submit` may be repeated."""

    @abstractmethod
    async def submit(self, submission: Submission) -> str: ...

    @abstractmethod
    async def status(self, submission: Submission) -> Status: ...

    @abstractmethod
    async def kill(self, submission: Submission) -> None: ...

    async def log(self, submission: Submission) -> str:
        """The end of what the driver printed before it reached Headrace."""
        return ""

    async def tidy(self, submission: Submission) -> None:  # noqa: B027
        """Remove what is left of one that has ended."""

    async def ask(
        self, method: str, url: str, allowed: tuple[int, ...] = (), **options: Any
    ) -> httpx.Response:
        token = (self.cluster.token or "").strip()
        headers = {"Accept": "application/json, */*"}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        try:
            async with httpx.AsyncClient(
                verify=self._trust(), timeout=TIMEOUT, trust_env=False, follow_redirects=True
            ) as client:
                answer = await cancellable(client.request(method, url, headers=headers, **options))
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            place, cause = url.partition("//")[2].partition("/")[0], str(error) or "no answer"
            raise Unanswered(f"cannot reach {self.title} at {place}: {cause}") from None
        if answer.is_success or answer.status_code in allowed:
            return answer
        kind = Unanswered if answer.is_server_error or answer.status_code in TRANSIENT else JobError
        raise kind(f"{self.title} answered {answer.status_code}: {error_message(answer)}")

    def read(self, answer: httpx.Response, *path: str) -> Any:
        try:
            value = answer.json()
            for key in path:
                value = value[key]
        except (ValueError, KeyError, TypeError):
            raise Unanswered(f"what answers at {answer.url.host} is not {self.title}") from None
        return value

    def _trust(self) -> ssl.SSLContext:
        if not self.cluster.certificate:
            return trusted_certificates()
        try:
            return ssl.create_default_context(cadata=self.cluster.certificate)
        except (ssl.SSLError, TypeError, ValueError):
            raise JobError("the cluster's `certificate` is no certificate in PEM form") from None


def error_message(answer: httpx.Response) -> str:
    try:
        body = answer.json()
        text = str(body.get("RemoteException", body)["message"])
    except (ValueError, KeyError, TypeError, AttributeError):
        text = answer.text
    return text.strip().partition("\n")[0] or answer.reason_phrase
