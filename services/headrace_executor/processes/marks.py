"""Marks the processes of an attempt, so that all of them can be found and signalled.

Each attempt's first process gets a number of its own as its limit on file locks. Linux ignores that
limit, but every descendant inherits it, whatever its session, parent or environment.

The guard loads this module, so it imports little.
"""

import contextlib
import os
import signal
import time
from collections.abc import Callable

LIMIT = 10  # RLIMIT_LOCKS, which Python does not name
LIMIT_NAME = b"Max file locks"
SERIAL_BITS = 30
MOST_ROUNDS = 20

MarkFilter = Callable[[int], bool]


def make_mark(owner: int, serial: int, *, retried: bool) -> int:
    """`owner` has 31 bits, and stands for one executor."""
    return (owner << SERIAL_BITS | serial % (1 << SERIAL_BITS)) << 1 | retried


def owned_by(owner: int, *, only_retried: bool = False) -> MarkFilter:
    return lambda mark: mark >> (SERIAL_BITS + 1) == owner and (mark & 1 or not only_retried) != 0


def read(path: str) -> bytes:
    """A file of /proc, or nothing if its process is gone."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return b""


def mark_of(pid: int) -> int:
    soft = read(f"/proc/{pid}/limits").partition(LIMIT_NAME)[2].split(maxsplit=1)
    return int(soft[0]) if soft and soft[0].isdigit() else 0


def status(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat from the state on, or none if it is gone."""
    return read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def alive(pid: int) -> bool:
    fields = status(pid)
    return bool(fields) and (fields[0] not in b"ZX" or int(fields[17]) > 1)  # threads may go on


def all_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]  # noqa: PTH208


def children_of(parent: int) -> set[int]:
    """Scans every process, for kernels that do not list a process's children."""
    return {pid for pid in all_pids() if status(pid)[1:2] == [b"%d" % parent]}


def find(matches: MarkFilter, spare: int) -> set[int]:
    """`spare` is the executor, which wears a mark itself while it starts a process."""
    return {pid for pid in all_pids() if pid != spare and matches(mark_of(pid)) and alive(pid)}


def send(pid: int, number: signal.Signals) -> bool:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)
        return True
    return False


def signal_all(matches: MarkFilter, spare: int, number: signal.Signals) -> set[int]:
    """Signal them as if at one moment, or a script would go on to its next line as a child dies."""
    seen: set[int] = set()
    frozen: set[int] = set()
    for _ in range(MOST_ROUNDS):
        if not (new := find(matches, spare) - seen):
            break
        seen |= new
        frozen.update(pid for pid in sorted(new) if send(pid, signal.SIGSTOP))
    for each in (number, signal.SIGCONT):
        for pid in frozen:
            send(pid, each)
    return frozen


def kill_all(matches: MarkFilter, spare: int, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while signal_all(matches, spare, signal.SIGKILL) and time.monotonic() < deadline:
        time.sleep(0.01)
