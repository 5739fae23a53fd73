"""Finds the other processes that have locked a database's file."""

import contextlib
import os
from pathlib import Path

UNKNOWN = "another process"


def holders_of(file: str) -> list[str]:
    """The writers or, if there are none, the readers. SQLite's log has a lock file of its own."""
    inodes = set()
    found: dict[tuple[str, int], None] = {}
    for path in (Path(file), Path(f"{file}-shm")):
        with contextlib.suppress(OSError):
            inodes.add(str(path.stat().st_ino))
    with contextlib.suppress(OSError, ValueError):
        for line in Path("/proc/locks").read_text().splitlines():
            kind, pid, place = line.split()[-5:-2]
            if place.rpartition(":")[2] in inodes and int(pid) not in (os.getpid(), -1, 0):
                found[kind, int(pid)] = None
    pids = [pid for kind, pid in found if kind == "WRITE"] or [pid for _, pid in found]
    return list(map(described, pids)) or [UNKNOWN]


def described(pid: int) -> str:
    with contextlib.suppress(OSError):
        return f"process {pid} ({Path(f'/proc/{pid}/comm').read_text().strip()})"
    return f"process {pid}"
