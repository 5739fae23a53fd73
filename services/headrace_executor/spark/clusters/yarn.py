"""YARN, through the REST APIs of its ResourceManager and NodeManagers."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx

from headrace_executor.clusters.rest_api import Unanswered
from headrace_executor.errors import JobError
from headrace_executor.spark.bundle import CODE, CONF, Bundle
from headrace_executor.spark.clusters.cluster_manager import (
    LOG_TAIL,
    ClusterManager,
    SparkDriver,
    Status,
    Submission,
)
from headrace_executor.spark.conf import LaunchSettings

APPLICATION_MASTER = "org.apache.spark.deploy.yarn.ApplicationMaster"
PYTHON_RUNNER = "org.apache.spark.deploy.PythonRunner"
USUAL_HOME = "/opt/spark"
STARTING = ("NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED")
ENDED = ("FINISHED", "FAILED", "KILLED")


class Yarn(ClusterManager):
    title = "YARN's ResourceManager"

    def fill(self, bundle: Bundle, settings: LaunchSettings, home: str | None) -> None:
        """What spark-submit would leave in HDFS, the driver serves to its executors itself."""
        application, home = bundle.application, home or USUAL_HOME
        program, args = bundle.program(None)
        main_class = application.main_class or ""
        if application.is_python:
            modules = [bundle.folder / CODE, *application.modules]
            application.files += modules
            main_class, args = PYTHON_RUNNER, [program, ",".join(map(bundle.place, modules))]
        elif isinstance(application.program, Path):
            application.jars.insert(0, application.program)
        path = (settings.conf.get("spark.executor.extraClassPath"), f"{home}/jars/*")
        conf = settings.conf | {
            "spark.yarn.secondary.jars": ",".join(map(bundle.place, application.jars)),
            "spark.yarn.isPython": str(application.is_python).lower(),
            "spark.yarn.maxAppAttempts": "1",
            "spark.yarn.preserve.staging.files": "true",  # there are none
            "spark.executor.extraClassPath": ":".join(filter(None, path)),
            "spark.executorEnv.SPARK_HOME": home,
        }
        arguments = ["--class", main_class, "--properties-file", CONF]
        arguments += [word for argument in args for word in ("--arg", argument)]
        bundle.finish(replace(settings, conf=conf), APPLICATION_MASTER, arguments)

    async def plan(self, driver: SparkDriver) -> Submission:
        if not self.cluster.api:
            raise JobError("cluster mode on YARN needs `api`, such as http://resourcemanager:8088")
        urls = [
            f"{url.strip().rstrip('/')}/ws/v1/cluster/apps" for url in self.cluster.api.split(",")
        ]
        submission = Submission(urls=urls, request={}, user=driver.settings.hadoop_user)
        answer = await self._ask(submission, "POST", "/new-application")
        submission.id, conf = self.read(answer, "application-id"), driver.settings.conf
        env = driver.settings.under("spark.yarn.appMasterEnv.") | driver.env
        env |= {"SPARK_HOME": driver.spark_home or USUAL_HOME, "SPARK_YARN_STAGING_DIR": "unused"}
        command = driver.shell_command("-Djava.io.tmpdir=$PWD/tmp")
        submission.request = {
            "application-id": submission.id,
            "application-name": conf["spark.app.name"],
            "application-type": "SPARK",
            "application-tags": {"tag": [driver.name]},
            "queue": conf.get("spark.yarn.queue", "default"),
            "am-container-spec": {
                "commands": {"command": for_yarn(command)},
                "environment": {"entry": [{"key": key, "value": env[key]} for key in env]},
            },
            "resource": {"memory": driver.mebibytes, "vCores": driver.cores},
            "unmanaged-AM": False,
            "max-app-attempts": 1,  # `retry` decides that
            "keep-containers-across-application-attempts": False,
        }
        return submission

    async def submit(self, submission: Submission) -> str:
        if await self._application(submission) is None:
            await self._ask(submission, "POST", "", json=submission.request)
        return str(submission.id)

    async def status(self, submission: Submission) -> Status:
        if (found := await self._application(submission)) is None:
            return Status(phase="unknown", state="UNKNOWN")
        state, detail = found["state"], first_line(found.get("diagnostics") or "")
        if state not in ENDED:
            return Status(phase="starting" if state in STARTING else "running", state=state)
        if found["finalStatus"] == "SUCCEEDED":
            return Status(phase="succeeded", state=state)
        return Status(phase="failed", state=found["finalStatus"], detail=detail)

    async def kill(self, submission: Submission) -> None:
        route = f"/{submission.id}/state"
        await self._ask(submission, "PUT", route, (404,), json={"state": "KILLED"})

    async def log(self, submission: Submission) -> str:
        page = (await self._application(submission) or {}).get("amContainerLogs") or ""
        node, found, rest = page.partition("/node/containerlogs/")
        if not found:
            return ""
        url = f"{node}/ws/v1/node/containerlogs/{rest.partition('/')[0]}/stderr"
        params = {"size": str(-LOG_TAIL)} | signed(submission)
        return (await self.ask("GET", url, params=params)).text

    async def _application(self, submission: Submission) -> dict[str, Any] | None:
        answer = await self._ask(submission, "GET", f"/{submission.id}", (404,))
        if answer.status_code == httpx.codes.NOT_FOUND:
            return None
        self.read(answer, "app", "state")
        return dict(answer.json()["app"])

    async def _ask(
        self,
        submission: Submission,
        method: str,
        route: str,
        allowed: tuple[int, ...] = (),
        **options: Any,
    ) -> httpx.Response:
        """The first that answers. One that stands by redirects to the active one."""
        for url in submission.urls:
            try:
                return await self.ask(
                    method, url + route, allowed, params=signed(submission), **options
                )
            except Unanswered as error:
                cause = error
        raise cause


def first_line(diagnostics: str) -> str:
    """A stack trace, or the container's log, follows."""
    return " ".join(diagnostics.strip().partition("\n")[0].split())


def signed(submission: Submission) -> dict[str, str]:
    return {"user.name": submission.user} if submission.user else {}


def for_yarn(command: str) -> str:
    """YARN runs it as `exec /bin/bash -c "COMMAND"`, so it is read by two shells."""
    escaped = command.translate({ord(each): f"\\{each}" for each in '\\"$`'})
    return f"{escaped} 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"
