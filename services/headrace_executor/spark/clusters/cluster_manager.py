"""The interface of a cluster manager, and the driver that it is to start."""

import base64
import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import BaseModel

from headrace_executor.clusters.rest_api import RestApi
from headrace_executor.errors import JobError
from headrace_executor.spark.bundle import Bundle
from headrace_executor.spark.conf import LaunchSettings
from headrace_executor.spark.launcher_jar import JAR, JAVA_OPTIONS, MAIN_CLASS

LOG_TAIL = 64 * 1024
LEAST_OVERHEAD = 384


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


class ClusterManager(RestApi, ABC):
    forgets_the_killed: ClassVar[bool] = False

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

    async def tidy(self, submission: Submission) -> None:
        """Remove what is left of one that has ended."""
