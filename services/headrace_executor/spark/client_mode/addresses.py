"""Checks that the master answers, and finds the address at which the cluster reaches the driver."""

import asyncio
import socket
from contextlib import suppress

from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context
from headrace_executor.spark.conf import LOOPBACK, LaunchSettings

MASTER_TIMEOUT = 10.0


async def advertise(context: Context, settings: LaunchSettings) -> None:
    """Spark would give the machine's name, which others cannot resolve if it is a pod's."""
    if settings.master.startswith("spark://"):
        own: str | None = await address_towards_master(settings)
    else:
        own = await address_by_name()
    if "spark.driver.host" not in settings.conf and (
        host := context.machine.settings.address or own
    ):
        settings.conf["spark.driver.host"] = host
        settings.conf.setdefault("spark.driver.bindAddress", host if host == own else "0.0.0.0")


async def address_by_name() -> str | None:
    with suppress(OSError):
        address = await asyncio.to_thread(socket.gethostbyname, socket.gethostname())
        return None if address.startswith("127.") else address
    return None


async def address_towards_master(settings: LaunchSettings) -> str:
    """Spark itself would try for a minute, and then fail far from the cause."""
    cause = ""
    for address in settings.master.removeprefix("spark://").split(","):
        host, _, port = address.rpartition(":")
        try:
            async with asyncio.timeout(MASTER_TIMEOUT):
                _, writer = await asyncio.open_connection(
                    settings.hosts.get(host, host.strip("[]")), int(port)
                )
        except (OSError, ValueError, OverflowError) as error:
            is_refused = isinstance(error, ConnectionRefusedError)
            cause = "connection refused" if is_refused else str(error) or "no answer"
        else:
            own = str(writer.get_extra_info("sockname")[0])
            writer.close()
            return LOOPBACK if own == "::1" else own
    raise JobError(f"cannot reach the Spark master at {settings.master}: {cause}")
