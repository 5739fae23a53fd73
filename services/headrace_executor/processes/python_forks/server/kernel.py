"""The system calls that `os` lacks."""

from __future__ import annotations

import ctypes
import os
import resource
import struct

FILE_LOCKS = 10
RESTRICT_SELF = 446
PR_SET_MM, PR_SET_MM_MAP = 35, 14

libc = ctypes.CDLL(None, use_errno=True)
libc.sbrk.restype = libc.malloc.restype = ctypes.c_void_p
libc.sbrk.argtypes = libc.malloc.argtypes = [ctypes.c_size_t]
prctl, syscall = libc.prctl, libc.syscall


def wear_mark(mark: int) -> None:
    resource.setrlimit(FILE_LOCKS, (mark, resource.getrlimit(FILE_LOCKS)[1]))


def confine(ruleset: int) -> None:
    check(syscall(RESTRICT_SELF, ruleset, 0))


def show_in_proc(argv: list[bytes], variables: list[bytes]) -> None:
    """Sets /proc/PID/cmdline and /proc/PID/environ, as only `exec` otherwise does."""
    command, environment = (b"".join(each + b"\0" for each in part) for part in (argv, variables))
    start = libc.malloc(len(command) + len(environment))  # never freed
    middle, end = start + len(command), start + len(command) + len(environment)
    ctypes.memmove(start, command + environment, end - start)
    with open("/proc/self/stat", "rb") as file:
        fields = [b""] * 3 + file.read().rpartition(b")")[2].split()  # numbered as in proc(5)
    code_data_heap = [int(fields[number]) for number in (26, 27, 45, 46, 47)]
    places = (*code_data_heap, libc.sbrk(0), int(fields[28]), start, middle, middle, end)
    layout = struct.pack("11QPIi", *places, 0, 0, -1)
    size, unused = ctypes.c_ulong(len(layout)), ctypes.c_ulong(0)
    check(prctl(PR_SET_MM, ctypes.c_ulong(PR_SET_MM_MAP), layout, size, unused))


def keep_for_ever(value: object) -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def check(result: int) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
