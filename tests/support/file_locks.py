"""Who is using a database's file. Only root may list the open files of a job's process."""

import fcntl
import os
import struct

FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid


def lock_holder(path):
    """The id of a process that has a lock on any part of it, or None."""
    with path.open("rb") as file:
        whole = FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
        kind, *_, pid = FLOCK.unpack(fcntl.fcntl(file, fcntl.F_GETLK, whole))
    return None if kind == fcntl.F_UNLCK else pid
