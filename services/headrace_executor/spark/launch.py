"""The one way to run a Spark application, whatever the cluster and its mode."""

import zipfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.databases.registry import ENGINES
from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context, Result
from headrace_executor.scripts.agency import agency_of
from headrace_executor.spark.application import Application, ApplicationOutput, Listener
from headrace_executor.spark.bundle import LAUNCH, Bundle
from headrace_executor.spark.client_mode.process import run_here
from headrace_executor.spark.clusters.follower import ApplicationFollower
from headrace_executor.spark.clusters.submission import hand_over
from headrace_executor.spark.conf import LaunchSettings, settings_for
from headrace_executor.spark.installation import jdbc_jar, site_of_spark
from headrace_executor.spark.public_conf import refuse_secrets

AUTHORITY = "headrace-authority.pem"

Prepare = Callable[[Path], Awaitable[Application]]


def has_remote_drivers(cluster: Cluster) -> bool:
    return cluster.deploy_mode == "cluster" and not cluster.master.strip().startswith("local")


async def launch(
    context: Context, cluster: Cluster, prepare: Prepare
) -> ApplicationOutput | Result:
    """Call it for every action. `prepare` is called at the start, with the driver's folder.

    A Result is the runner's own: the application goes on in the cluster, or has been killed.
    """
    if context.action != "start":
        follower = ApplicationFollower(context, cluster)
        return await (follower.cancel() if context.action == "cancel" else follower.poll())
    if not has_remote_drivers(cluster):
        return await launch_here(context, cluster, prepare)
    async with context.machine.processes.work_folders.for_job(LAUNCH, None) as folder:
        application = await prepare(folder)
        settings = checked_settings(context, cluster, application, "cluster")
        application.jars += await jdbc_jars(context, application)
        bundle, home = Bundle(context, folder, application), spark_home(cluster, application)
        return await hand_over(context, cluster, bundle, settings, home)


async def launch_here(
    context: Context, cluster: Cluster, prepare: Prepare, listener: Listener | None = None
) -> ApplicationOutput:
    """Runs in client mode, whatever the cluster says. `listener` gets what the driver sends."""
    async with context.machine.processes.work_folders.for_job(LAUNCH, None) as folder:
        application = await prepare(folder)
        settings = checked_settings(context, cluster, application, "client")
        home = spark_home(cluster, application)
        jdbc = await jdbc_jars(context, application)
        bundle = Bundle(context, folder, application)
        if cluster.certificate:
            bundle.put(AUTHORITY, cluster.certificate.encode())
            settings.conf.setdefault("spark.kubernetes.authenticate.caCertFile", AUTHORITY)
        return await run_here(
            context, bundle, settings, Path(home) if home else None, jdbc, listener
        )


def checked_settings(
    context: Context, cluster: Cluster, application: Application, mode: str
) -> LaunchSettings:
    if agency := agency_of(context):
        application.env = agency.environment() | application.env
        application.agency = agency.hadoop_conf()
    settings = settings_for(application, cluster, context.work.name, mode)
    settings.conf["spark.app.name"] = context.masker.text(settings.conf["spark.app.name"])
    queue = {"spark.yarn.queue": application.queue} if application.queue else {}
    refuse_secrets(cluster.conf | application.conf | queue, settings, mode, context.masker)
    context.submit_log.say(
        f'Submitting "{settings.conf["spark.app.name"]}" to the cluster "{cluster.name}" '
        f"({settings.master}), in {mode} mode."
    )
    return settings


def spark_home(cluster: Cluster, application: Application) -> str | None:
    version = application.version
    if version and version not in cluster.versions:
        has = f"has {', '.join(cluster.versions)}" if cluster.versions else "lists no `versions`"
        raise JobError(f'spark_version is "{version}", but the cluster "{cluster.name}" {has}')
    is_image = cluster.master.strip().startswith("k8s://")
    return cluster.versions[version] if version and not is_image else cluster.spark_home


async def jdbc_jars(context: Context, application: Application) -> list[Path]:
    """The JDBC drivers that can be had, but for those that the application brings itself."""
    brought = set[str]()
    for jar in (application.program, *application.jars):
        if isinstance(jar, Path) and jar.suffix.lower() == ".jar":
            brought.update(entries_of(jar))
    site_of_spark()  # without it, fetch nothing
    jars = []
    for dialect, engine in ENGINES.items():
        if (driver := engine.spark_jar) and driver.class_name.replace(
            ".", "/"
        ) + ".class" not in brought:
            try:
                jars.append(await jdbc_jar(context, driver, dialect in application.needs_jdbc))
            except JobError as error:
                lack = f"There is no JDBC driver for {dialect} in /usr/share/java. {error}"
                if dialect in application.needs_jdbc:
                    raise JobError(lack) from None
                context.submit_log.say(lack)
    return jars


def entries_of(jar: Path) -> list[str]:
    try:
        with zipfile.ZipFile(jar) as archive:
            return archive.namelist()
    except zipfile.BadZipFile:
        raise JobError(
            f'"{jar.name}" is not a jar: it is no zip archive, or is cut short'
        ) from None
