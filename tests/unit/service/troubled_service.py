"""A service for tests. Its arguments are its time to close, and the names of its loops."""

import asyncio
import ctypes
import os
import re
import sys
import threading
from contextlib import suppress

from headrace.service import shutdown
from headrace.service.lifetime import run_service, running, termination
from headrace.service.settings import ServiceSettings


def ready():
    print("ready", flush=True)


async def healthy():
    await (await asyncio.create_subprocess_exec("true")).wait()
    ready()
    await asyncio.Event().wait()


async def deaf():
    ready()
    while True:
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()


async def blocked_in_c():
    """As in a slow name lookup, no signal handler of Python's gets to run."""
    libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex)
    threading.Timer(0.1, ready).start()
    libc.pthread_mutex_lock(mutex)


async def holding_the_gil():
    ready()
    re.match(r"(a+)+$", "a" * 64 + "b")


async def filling_the_log():
    ready()
    while True:
        os.write(2, b"." * 4096)


async def leaving_a_thread():
    await asyncio.to_thread(lambda: ready() or threading.Event().wait())


async def failing():
    raise ValueError("no good")


async def cancelled_by_a_library():
    call = asyncio.get_running_loop().create_future()
    call.cancel()
    await call


async def main(_):
    asked = termination()
    async with running(*(globals()[name]() for name in sys.argv[2:])):
        await asked.wait()


if __name__ == "__main__":
    shutdown.TIME_TO_CLOSE = float(sys.argv[1])
    run_service("troubled", ServiceSettings, main)
