"""Finds or fetches what Spark needs on this machine, where the jobs' user can reach it."""

import asyncio
import importlib.metadata
import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path

from headrace.service.cancellation import keeping_cancellation
from headrace.system_packages import can_fetch, fetched
from headrace_executor.databases.engine import SparkJar
from headrace_executor.errors import JobError
from headrace_executor.output.results import StreamTail, last_lines
from headrace_executor.processes.lifecycle import Command
from headrace_executor.runtime.cache import built_once
from headrace_executor.runtime.context import Context
from headrace_executor.waits import uninterrupted

OLDEST_JAVA = 17
JAVA_PACKAGES = ("openjdk-17-jre-headless", "openjdk-21-jre-headless")
JAVA_VERSION = re.compile(r'JAVA_VERSION="(\d+)')
JARS = Path("/usr/share/java")
FETCH_AGAIN = 600.0
NO_SPARK = (
    "Spark is not installed on the executor's machine. "
    'Install Headrace with its extra: pip install "headrace[spark]"'
)
SPARK_ITSELF = ("pyspark", "py4j")
# For pandas UDFs. They are built for the executor's own version of Python.
ITS_LIBRARIES = ("numpy", "numpy.libs", "pandas", "pyarrow", "dateutil", "six.py", "tzdata")


def site_of_spark() -> Path:
    spec = importlib.util.find_spec("pyspark")
    if spec is None or spec.origin is None:
        raise JobError(NO_SPARK)
    return Path(spec.origin).parents[1]


async def python_packages(context: Context) -> Path:
    """A folder with pyspark, and none of Headrace's own packages."""
    site, machine = site_of_spark(), context.machine
    names = SPARK_ITSELF if machine.settings.python else SPARK_ITSELF + ITS_LIBRARIES
    sources = [site / name for name in names if (site / name).exists()]
    is_open = machine.processes.user.can_reach(site / "pyspark")

    def gather(target: Path) -> None:
        for source in sources:
            if is_open:
                (target / source.name).symlink_to(source)
            else:
                (shutil.copytree if source.is_dir() else shutil.copy)(source, target / source.name)
        for path in () if is_open else target.rglob("*"):
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)

    async def build(target: Path) -> None:
        await uninterrupted(asyncio.to_thread(gather, target))

    key = [str(is_open), importlib.metadata.version("pyspark"), *map(str, sources)]
    return await built_once(machine, "spark", key, build)


async def find_java(context: Context) -> Path:
    """Java's home."""
    user = context.machine.processes.user
    if named := os.environ.get("JAVA_HOME"):
        if not user.can_reach(Path(named, "bin/java")):
            raise JobError(f"Spark needs Java, and JAVA_HOME is {named}, where jobs find none")
        if not is_new_enough(Path(named)):
            raise JobError(f"Spark needs Java {OLDEST_JAVA} or newer; JAVA_HOME has an older one")
        return Path(named)
    on_path = shutil.which("java", path=user.path)
    homes = [Path(on_path).resolve().parents[1]] if on_path else []
    for root in (Path("/"), *(fetched(package) for package in JAVA_PACKAGES if can_fetch())):
        homes += java_homes(root)
    if home := next(
        (h for h in homes if user.can_reach(h / "bin/java") and is_new_enough(h)), None
    ):
        return home
    causes = []
    for package in JAVA_PACKAGES:
        try:
            return java_homes(await fetch(context, package))[0]
        except JobError as error:
            causes.append(error)
    raise JobError(f"Spark needs Java {OLDEST_JAVA} or newer: install it. {causes[0]}")


def java_homes(root: Path) -> list[Path]:
    return sorted(java.parents[1] for java in root.glob("usr/lib/jvm/*/bin/java"))


def is_new_enough(home: Path) -> bool:
    release = home / "release"
    version = JAVA_VERSION.search(release.read_text()) if release.exists() else None
    return version is None or int(version[1]) >= OLDEST_JAVA


async def jdbc_jar(context: Context, jar: SparkJar, is_needed: bool) -> Path:
    """Without a network, not every job should wait for apt to give up on what it may not need."""
    if (installed := JARS / jar.file).exists():
        return installed
    failed_fetches, package = context.machine.failed_fetches, jar.package
    if package in failed_fetches and not is_needed:
        raise JobError(failed_fetches[package])
    try:
        root = await fetch(context, package)
    except JobError as error:
        failed_fetches[package] = str(error)
        asyncio.get_running_loop().call_later(FETCH_AGAIN, failed_fetches.pop, package, None)
        raise
    failed_fetches.pop(package, None)
    return root / JARS.relative_to("/") / jar.file


async def fetch(context: Context, package: str) -> Path:
    if not can_fetch():
        raise JobError(f"This machine has no apt to fetch {package} with")
    if not (root := fetched(package)).exists():
        stderr_tail = StreamTail(context.masker)
        command = Command(
            [sys.executable, "-P", "-u", "-m", "headrace.system_packages", package],
            Path("/"),
            lambda data: context.submit_log.write("fetch", data),
            stderr_tail.feed,
            context.retried,
            dict(os.environ),
            trusted=True,
        )
        with keeping_cancellation():
            ended = await context.machine.processes.run(command)
        if ended.status:
            raise JobError(f"Could not fetch {package}: {last_lines(stderr_tail.lines()[-1:])}")
    return root
