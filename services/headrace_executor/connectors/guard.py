"""The guard: a small process that ends jobs when their executor cannot.

It reads deadlines from its standard input. When one passes, the executor is frozen or cut off, and
attempts that will be retried must die. When the input ends, the executor is dead, and all must.
"""

import os
import select
import signal
import sys
import time

from headrace_executor.connectors.folders import remove_tree
from headrace_executor.connectors.marks import kill_all, owned_by

PATIENCE = 10.0
AGAIN_AFTER = 1.0


def guard(executor: int, owner: int, folder: str) -> None:
    deadline = None
    while True:
        timeout = None if deadline is None else max(deadline - time.monotonic(), 0)
        if not select.select([0], [], [], timeout)[0]:
            kill_all(owned_by(owner, only_retried=True), executor, patience=0)
            deadline = time.monotonic() + AGAIN_AFTER
        elif lines := os.read(0, 1 << 20):  # all that the pipe holds, so no line is cut
            deadline = float(lines.split()[-1])
        else:
            break
    kill_all(owned_by(owner), executor, PATIENCE)
    remove_tree(folder)


if __name__ == "__main__":
    # A service manager signals every process of a service, and the guard must be the last to go.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    guard(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
