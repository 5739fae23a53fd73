"""A container's own attempt: it keeps Spark Connect running, and says where that listens."""

import asyncio
import socket
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NoReturn

from headrace.broker.containers import Address, Registration
from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.kinds.container import Container
from headrace.service.settings import ExecutorSettings
from headrace.sqltext.dialects import SPARK_KEEPS_ESCAPES
from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context
from headrace_executor.spark.application import Application
from headrace_executor.spark.job_keys import hive_of
from headrace_executor.spark.launch import launch_here
from headrace_executor.spark.sql.functions import CODE, fetch_functions
from headrace_executor.spark.sql.script import TIME_ZONE
from headrace_executor.waits import uninterrupted

START_TIMEOUT = 600.0
EVERYWHERE = ("0.0.0.0", "::")
DEFAULTS = {
    "spark.connect.grpc.binding.port": "15002",
    "spark.connect.grpc.port.maxRetries": "100",
    # With these, the query of an executor that is dead or frozen ends within half a minute.
    "spark.connect.execute.reattachable.senderMaxStreamDuration": "5s",
    "spark.connect.execute.manager.detachedTimeout": "20s",
    "spark.connect.execute.manager.maintenanceInterval": "1s",
    "spark.scheduler.mode": "FAIR",
}
# These would show each job's SQL, with its secrets. Only the container's own `conf` turns them on.
PRIVATE = {"spark.ui.enabled": "false", "spark.eventLog.enabled": "false"}


async def serve(context: Context, container: Container, token: str) -> NoReturn:
    cluster = context.resource(Cluster, container.cluster)
    told: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
    application = partial(prepare, context, container, token)
    spark = asyncio.create_task(launch_here(context, cluster, application, told.set_result))
    announcing = asyncio.create_task(announce(context, told, token))
    try:
        for ended in asyncio.as_completed([spark, announcing]):
            if await ended is not None:
                break
        raise JobError("Spark has ended")
    finally:
        announcing.cancel()
        spark.cancel()
        await uninterrupted(asyncio.wait([spark, announcing]))


async def prepare(context: Context, container: Container, token: str, folder: Path) -> Application:
    functions = await fetch_functions(context, container.functions, folder, container.dependencies)
    binding = {"spark.connect.grpc.binding.address": context.machine.settings.host}
    return Application(
        "headrace_executor.spark.driver.sql.server",
        code=[CODE],
        name=f"headrace-container-{container.name}",
        payload={"functions": functions.described, "asked": [TIME_ZONE, SPARK_KEEPS_ESCAPES]},
        jars=functions.jars,
        size=container.size,
        conf=PRIVATE | container.conf | binding,
        defaults=DEFAULTS,
        hive=hive_of(context, container),
        env={"SPARK_CONNECT_AUTHENTICATE_TOKEN": token},
    )


async def announce(context: Context, told: asyncio.Future[Any], token: str) -> None:
    try:
        async with asyncio.timeout(START_TIMEOUT):
            server = await asyncio.shield(told)
    except TimeoutError:
        raise JobError(f"it did not start within {START_TIMEOUT / 60:.0f} minutes") from None
    address = Address(
        host=await asyncio.to_thread(own_address, context.machine.settings),
        port=server["port"],
        token_digest=sha256(token.encode()).hexdigest(),
        functions=[
            Registration(
                name=each["name"],
                class_name=each["class"],
                returns=each["returns"],
                statement=each["creation"],
            )
            for each in server["functions"]
        ],
        conf=server["conf"],
    )
    await context.publish_address(address)
    context.run_log.say(f"It takes queries at {address.host}:{address.port}.")


def own_address(settings: ExecutorSettings) -> str:
    if settings.host not in EVERYWHERE:
        return settings.host
    return settings.address or socket.gethostbyname(socket.gethostname())
