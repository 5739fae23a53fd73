"""Cluster mode's start: leave all that the driver needs with the api, and plan its submission.

Nothing is submitted yet. That is done by the first poll, when the handle is safely stored.
"""

import asyncio
import os
import shutil
import stat
import tempfile
import zipfile
from pathlib import Path
from typing import IO

from headrace.broker.handover import LAUNCHER, numbered
from headrace.definitions.kinds.cluster import Cluster
from headrace.service.cancellation import keeping_cancellation
from headrace_executor.clusters.following import TICKET_VARIABLE, issue_ticket
from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.bundle import Bundle
from headrace_executor.spark.client_mode.process import chosen_options
from headrace_executor.spark.clusters.cluster_manager import SparkDriver
from headrace_executor.spark.clusters.handle import Handle, manager_of
from headrace_executor.spark.conf import LaunchSettings
from headrace_executor.spark.installation import find_java, python_packages
from headrace_executor.spark.launcher_jar import JAR, launcher_jar
from headrace_executor.waits import uninterrupted

PART = 4 * 1024 * 1024
LARGEST_BUNDLE = 1024 * 1024 * 1024
# A driver asks every 3 seconds whether it is still wanted.
WAIT_FOR_SUPERSEDED = 8.0


async def hand_over(
    context: Context, cluster: Cluster, bundle: Bundle, settings: LaunchSettings, home: str | None
) -> Result:
    began, manager, handover = (
        asyncio.get_running_loop().time(),
        manager_of(cluster),
        context.handover,
    )
    spark = await python_packages(context) / "pyspark"
    launcher = (await launcher_jar(context, await find_java(context), spark)).read_bytes()
    ticket, digest = await issue_ticket(context)
    url = handover.drivers_url(cluster.headrace_url)
    driver = SparkDriver(
        context.work.name,
        settings,
        chosen_options(settings),
        {"HEADRACE_DRIVER_URL": url, TICKET_VARIABLE: ticket},
        launcher,
        f"{url}/{digest}/{JAR}",
        home,
        bundle.application.is_python,
    )
    manager.fill(bundle, settings, home)
    submission = await manager.plan(driver)
    with tempfile.TemporaryFile() as zipped:
        with keeping_cancellation():
            await uninterrupted(asyncio.to_thread(pack, bundle.folder, zipped))
        for number, part in enumerate(iter(lambda: zipped.read(PART), b"")):
            await handover.put(numbered("parcel", number), part)
    await handover.put(LAUNCHER, launcher)
    if context.work.supersedes:
        await asyncio.sleep(began + WAIT_FOR_SUPERSEDED - asyncio.get_running_loop().time())
    hidden = [*context.masker.secrets, ticket]
    return Handle(cluster=cluster, submission=submission, secrets=hidden).result("planned")


def pack(folder: Path, zipped: IO[bytes]) -> None:
    """The folder is the jobs' user's and we may be root, so no link in it is followed."""
    with zipfile.ZipFile(zipped, "w") as archive:
        for place, _, names, opened in os.fwalk(folder):
            for name in names:
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                with os.fdopen(os.open(name, flags, dir_fd=opened), "rb") as file:
                    facts = os.fstat(file.fileno())
                    if zipped.tell() + facts.st_size > LARGEST_BUNDLE:
                        raise JobError("in cluster mode a job's files have at most 1 GiB together")
                    if stat.S_ISREG(facts.st_mode):
                        with archive.open(str(Path(place, name).relative_to(folder)), "w") as copy:
                            shutil.copyfileobj(file, copy)
    zipped.seek(0)
