"""The guard: a small process that ends jobs when their executor cannot.

Its standard input is a socket, on which it is told two deadlines. When `lease` passes, the executor
is frozen or cut off, and attempts that will be retried must die. When `alive` passes, it is frozen,
and its database sessions must let go of their locks. When the input ends, it is dead, and all die.
A job's container is removed whenever its processes would be killed.
"""

import contextlib
import math
import select
import signal
import socket
import sys
import time
from pathlib import Path

from headrace_executor.processes.folder_removal import remove_tree
from headrace_executor.processes.image_containers import noted, remove_noted, start_removal
from headrace_executor.processes.marks import kill_all, owned_by

KILL_TIMEOUT = 10.0
AGAIN_AFTER = 1.0
LONGEST_SLEEP = 3600.0
LONGEST_MESSAGE = 64


def cut(session: socket.socket) -> None:
    """Shuts a database session down, for every process that has its socket."""
    with session, contextlib.suppress(OSError):
        session.shutdown(socket.SHUT_RDWR)


def guard(executor: int, owner: int, folder: str, image_engine: str) -> None:
    channel = socket.socket(fileno=0)
    deadlines = {"lease": math.inf, "alive": math.inf}
    sessions: dict[str, socket.socket] = {}
    removal = None
    while True:
        left = min(deadlines.values()) - time.monotonic()
        if select.select([channel], [], [], min(max(left, 0), LONGEST_SLEEP))[0]:
            message, handles, *_ = socket.recv_fds(channel, LONGEST_MESSAGE, 1)
            if not message:
                break
            what, value = message.decode().split()
            if handles:
                sessions[value] = socket.socket(fileno=handles[0])
            elif what in deadlines:
                deadlines[what] = float(value)
            elif value in sessions:
                sessions.pop(value).close()
            continue
        if deadlines["lease"] <= time.monotonic():
            kill_all(owned_by(owner, only_retried=True), executor, timeout=0)
            if removal is None or removal.poll() is not None:
                removal = start_removal(image_engine, noted(Path(folder), only_retried=True))
            deadlines["lease"] = time.monotonic() + AGAIN_AFTER
        if deadlines["alive"] <= time.monotonic():
            while sessions:
                cut(sessions.popitem()[1])
            deadlines["alive"] = math.inf
    for session in sessions.values():
        cut(session)
    kill_all(owned_by(owner), executor, KILL_TIMEOUT)
    remove_noted(image_engine, Path(folder))
    remove_tree(folder)


if __name__ == "__main__":
    # A service manager signals every process of a service, and the guard must be the last to go.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    guard(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3], sys.argv[4])
