"""Spark's classes, parsed once for the machine, which Java then maps in place of loading them."""

import asyncio
import contextlib
import shutil
from pathlib import Path

import structlog

from headrace_executor.errors import JobError
from headrace_executor.processes.lifecycle import Command
from headrace_executor.runtime.cache import built_once, folder_for, is_built
from headrace_executor.runtime.context import Machine
from headrace_executor.spark.conf import LOOPBACK
from headrace_executor.spark.launcher_jar import JAVA_OPTIONS

KIND = "classes"
ARCHIVE = "spark.jsa"
REHEARSAL = (
    "-XX:TieredStopAtLevel=1",
    "-XX:DumpLoadedClassList=../classes",
    "-Djava.io.tmpdir=.",
    "-Dspark.master=local[1]",
    "-Dspark.ui.enabled=false",
    "-Dspark.authenticate=true",
    f"-Dspark.driver.host={LOOPBACK}",
)

log = structlog.get_logger()


class ClassArchive:
    def __init__(self, machine: Machine, java: Path, spark: Path) -> None:
        self._machine = machine
        self._java = (java / "bin/java").resolve()
        self._jars = f"{spark}/jars/*"
        self._key = [f"{path}@{path.stat().st_mtime_ns}" for path in (self._java, spark / "jars")]

    def java_options(self) -> list[str]:
        """Java checks that it fits, and else starts without it."""
        folder = folder_for(self._machine, KIND, self._key)
        if not (is_built(self._machine, KIND, self._key) and (folder / ARCHIVE).exists()):
            return []
        return [f"-XX:SharedArchiveFile={folder / ARCHIVE}", "-Xlog:cds*=off,class+path=off"]

    def build_when_idle(self, launcher: Path) -> None:
        """No job waits for it, and no job's code runs in it."""
        background_tasks = self._machine.background_tasks
        if KIND not in background_tasks and not is_built(self._machine, KIND, self._key):
            background_tasks[KIND] = asyncio.create_task(self._build(launcher))

    async def _build(self, launcher: Path) -> None:
        async def build(folder: Path) -> None:
            (work := folder / "work").mkdir(0o700)
            path = f"{self._jars}:{launcher}"
            await self._run(work, *JAVA_OPTIONS, *REHEARSAL, "-cp", path, "headrace.Rehearsal")
            listed = ("-XX:SharedClassListFile=../classes", f"-XX:SharedArchiveFile={ARCHIVE}")
            if await self._run(work, "-Xshare:dump", "-Xmx1g", *listed, "-cp", self._jars):
                (work / ARCHIVE).rename(folder / ARCHIVE)
            shutil.rmtree(work)

        with contextlib.suppress(JobError, OSError):
            await built_once(self._machine, KIND, self._key, build)

    async def _run(self, folder: Path, *options: str) -> bool:
        processes = self._machine.processes
        argv = [processes.user.program("nice"), "-n10", str(self._java), *options]
        env = {"SPARK_LOCAL_IP": LOOPBACK}
        command = Command(argv, folder, lambda _: None, lambda _: None, False, env, trusted=True)
        if status := (await processes.run(command)).status:
            log.warning("Spark will start more slowly: cannot archive its classes", status=status)
        return not status
