"""Has Linux's inotify say which files were touched, so that the others need not be looked at."""

import os
import select
import struct
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from headrace_executor.system_calls import checked, libc

T = TypeVar("T")

# MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF and MOVE_SELF
CHANGES = 0xFCE
OVERFLOW, IGNORED = 0x4000, 0x8000
EVENT = struct.Struct("iIII")


def watch_budget() -> int:
    """The limit is for all programs of this user, and an editor needs many."""
    with suppress(OSError):
        return int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 4
    return 0


class Watches(Generic[T]):
    """Each file has one of its own: a folder's is not told of a write through a hard link."""

    def __init__(self, *, enabled: bool) -> None:
        self._handle: int | None = None
        self._owners: dict[int, T] = {}
        with suppress(OSError):
            if enabled:
                self._handle = checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))

    def add(self, opened: int, owner: T) -> None:
        if self._handle is not None:
            number = libc.inotify_add_watch(self._handle, b"/proc/self/fd/%d" % opened, CHANGES)
            self._owners[number] = owner
            if number < 0:
                self.close()

    def has_news(self) -> bool:
        if self._handle is None:
            return False
        poll = select.poll()
        poll.register(self._handle, select.POLLIN)
        return bool(poll.poll(0))

    def touched(self) -> set[T] | None:
        """The owners of all that was touched since the last call. None if that is not known."""
        if self._handle is None:
            return None
        owners, is_whole = set(), True
        with suppress(BlockingIOError):
            while events := os.read(self._handle, 64 * 1024):
                at = 0
                while at < len(events):
                    number, kind, _, name_length = EVENT.unpack_from(events, at)
                    at += EVENT.size + name_length
                    is_whole = is_whole and not kind & OVERFLOW
                    if number in self._owners:
                        owners.add(
                            self._owners.pop(number) if kind & IGNORED else self._owners[number]
                        )
        return owners if is_whole else None

    def close(self) -> None:
        if self._handle is not None:
            os.close(self._handle)
        self._handle, self._owners = None, {}
