"""A standalone master, through its REST gateway, which chooses a submission's id itself."""

import shlex
from typing import Any

from headrace_executor.clusters.rest_api import Unanswered
from headrace_executor.errors import JobError
from headrace_executor.spark.bundle import Bundle
from headrace_executor.spark.clusters.cluster_manager import (
    ClusterManager,
    SparkDriver,
    Status,
    Submission,
)
from headrace_executor.spark.conf import LaunchSettings
from headrace_executor.spark.launcher_jar import MAIN_CLASS

RPC_PORT, REST_PORT = "7077", "6066"
PHASES: dict[str, Any] = {
    "SUBMITTED": "starting",
    "FINISHED": "succeeded",
    "FAILED": "failed",
    "KILLED": "failed",
    "ERROR": "failed",
}
# Had Spark fallen back on it by itself, it would later put it in the place of the launcher's.
FIRST_LOG_SETTINGS = "-Dlog4j2.configurationFile=org/apache/spark/log4j2-defaults.properties"
# What the worker needs to start the driver. These stand on its command line.
FOR_THE_WORKER = tuple(
    f"spark.driver.{key}"
    for key in ("memory", "cores", "extraJavaOptions", "extraClassPath", "extraLibraryPath")
)


class Standalone(ClusterManager):
    title = "the Spark master"

    def fill(self, bundle: Bundle, settings: LaunchSettings, home: str | None) -> None:
        bundle.write(settings)

    async def plan(self, driver: SparkDriver) -> Submission:
        options = shlex.join([FIRST_LOG_SETTINGS, *driver.java_options])
        conf = driver.settings.conf | {"spark.driver.extraJavaOptions": options}
        request = {
            "action": "CreateSubmissionRequest",
            "clientSparkVersion": "4",
            "appResource": driver.launcher_url,
            "mainClass": MAIN_CLASS,
            "appArgs": [driver.name],
            "environmentVariables": driver.env,
            "sparkProperties": {key: conf[key] for key in FOR_THE_WORKER if key in conf}
            | {"spark.master": driver.settings.master, "spark.app.name": conf["spark.app.name"]},
        }
        causes = []
        for urls in self._gateways(driver.settings):
            try:
                await self.status(Submission(urls=urls, request={}, id=driver.name))
                return Submission(urls=urls, request=request)
            except JobError as error:
                causes.append(str(error))
        raise JobError(
            f"{causes[0]}. Cluster mode needs the master's REST gateway: name it in `api`"
        )

    async def submit(self, submission: Submission) -> str:
        url, _ = await self._leader(submission)
        answer = self.read(await self.ask("POST", f"{url}/create", json=submission.request))
        if not answer.get("success"):
            raise JobError(f"{self.title} refused the application: {answer.get('message')}")
        return str(answer["submissionId"])

    async def status(self, submission: Submission) -> Status:
        _, answer = await self._leader(submission)
        if not answer.get("success"):
            return Status(phase="unknown", state="UNKNOWN")
        state, lines = answer["driverState"], (answer.get("message") or "").splitlines()
        return Status(phase=PHASES.get(state, "running"), state=state, detail="".join(lines[1:2]))

    async def kill(self, submission: Submission) -> None:
        url, _ = await self._leader(submission)
        await self.ask("POST", f"{url}/kill/{submission.id}")

    async def _leader(self, submission: Submission) -> tuple[str, dict[str, Any]]:
        """The master that is in charge, and what it says of the submission."""
        cause = Unanswered(f"{self.title} is standing by")
        for url in submission.urls:
            try:
                answer = await self.ask("GET", f"{url}/status/{submission.id}")
                self.read(answer, "action")
            except Unanswered as error:
                cause = error
                continue
            if "ALIVE state" not in (answer.json().get("message") or ""):
                return url, answer.json()
        raise cause

    def _gateways(self, settings: LaunchSettings) -> list[list[str]]:
        """Where the masters' gateways may be, the likeliest first."""
        if self.cluster.api:
            return [
                [f"{url.strip().rstrip('/')}/v1/submissions" for url in self.cluster.api.split(",")]
            ]
        masters = [each.rpartition(":") for each in settings.master[len("spark://") :].split(",")]
        own, named = masters[0][2], settings.conf.get("spark.master.rest.port")
        ports = [named] if named else [REST_PORT] if own == RPC_PORT else [own, REST_PORT]
        hosts = [settings.hosts.get(host, host) for host, _, _ in masters]
        return [[f"http://{host}:{port}/v1/submissions" for host in hosts] for port in ports]
