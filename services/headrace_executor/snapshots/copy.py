"""A copy of a snapshot that one job after another works in, and that is mended between them.

Linux sets a file's ctime at every change, and a job cannot set it back. So what has the inode and
the ctime that it had when it was written is untouched. tmpfs misses a write through mmap, so there
a file is written anew instead. Watches, where there are any, say which folders are worth that
look. Nothing here follows a link.
"""

import mmap
import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from headrace.snapshots import SnapshotFile
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.processes.work_folders import PROJECT
from headrace_executor.snapshots.snapshot import Folder, Snapshot
from headrace_executor.snapshots.watches import Watches

AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
AS_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL

Stamp = tuple[int, int]


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_ctime_ns


@dataclass(slots=True, eq=False)
class Written:
    above: "Written | None" = None
    stamp: Stamp = (0, 0)
    files: dict[str, tuple[SnapshotFile, Stamp]] = field(default_factory=dict)
    folders: dict[str, "Written"] = field(default_factory=dict)


class Copy:
    """After any error it is of no more use."""

    def __init__(self, user: JobUser, shelter: Path, snapshot: Snapshot, *, watched: bool) -> None:
        self._user = user
        self.shelter = shelter
        """The executor's own folder that holds it between jobs."""
        self.snapshot = snapshot
        self.watches = Watches[Written](enabled=watched)
        self._written = Written()
        self._lent_at: int | None = None
        self._has_true_times = False

    def lend(self, home: Path) -> Path:
        os.utime(home)
        self._lent_at = home.stat().st_ctime_ns
        return (self.shelter / PROJECT).rename(home / PROJECT)

    def take_back(self, home: Path) -> None:
        (home / PROJECT).rename(self.shelter / PROJECT)

    def update(self, snapshot: Snapshot) -> None:
        """Undoes a job's changes, and writes what differs from the snapshot."""
        touched = self.watches.touched()
        suspects = None if touched is None or snapshot is not self.snapshot else with_above(touched)
        self.snapshot = snapshot
        if self._written.stamp == (0, 0):
            (self.shelter / PROJECT).mkdir()
            self._has_true_times = dates_mapped_writes(self.shelter)
        top = os.open(self.shelter / PROJECT, AS_FOLDER)
        try:
            self._update(top, snapshot.top, self._written, suspects)
        finally:
            os.close(top)
        self._lent_at = None
        self.watches.touched()  # by this update

    def _update(
        self, folder: int, wanted: Folder, written: Written, suspects: set[Written] | None
    ) -> None:
        """Only `suspects` are entered. None stands for all."""
        if not self._is_untouched(status := os.fstat(folder), written.stamp):
            suspects = suspects if status.st_ino == written.stamp[0] else None
            self._reset(folder, written)
        can_tell = self._has_true_times or self._lent_at is None
        for name, (file, stamp) in list(written.files.items()):
            is_sound = can_tell and self._is_untouched(os.lstat(name, dir_fd=folder), stamp)
            if wanted.files.get(name) != file or not is_sound:
                remove(name, folder)
                del written.files[name]
        for name in written.folders.keys() - wanted.folders.keys():
            remove(name, folder)
            del written.folders[name]
        for name in wanted.files.keys() - written.files.keys():
            written.files[name] = (
                wanted.files[name],
                self._write(folder, name, wanted.files[name], written),
            )
        for name, inner in wanted.folders.items():
            if name not in written.folders:
                os.mkdir(name, dir_fd=folder)
                written.folders[name] = Written(written)
            elif suspects is not None and written.folders[name] not in suspects:
                continue
            opened = os.open(name, AS_FOLDER, dir_fd=folder)
            try:
                self._update(opened, inner, written.folders[name], suspects)
            finally:
                os.close(opened)
        written.stamp = stamp_of(os.fstat(folder))

    def _is_untouched(self, status: os.stat_result, stamp: Stamp) -> bool:
        """What was written in the clock's tick in which a job began may have changed unseen."""
        is_old = self._lent_at is None or stamp[1] < self._lent_at
        return is_old and status.st_ctime_ns == stamp[1] and status.st_ino == stamp[0]

    def _reset(self, folder: int, written: Written) -> None:
        """Undoes changes of the folder itself, and of which entries it has."""
        self.watches.add(folder, written)
        self._user.make_owner(folder)
        with suppress(OSError):  # not every file system has them
            for attribute in os.listxattr(folder):
                if not attribute.startswith("security."):
                    os.removexattr(folder, attribute)
        os.fchmod(folder, 0o755)
        with os.scandir(folder) as entries:
            found = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        written.files = {n: each for n, each in written.files.items() if found.get(n) is False}
        written.folders = {n: each for n, each in written.folders.items() if found.get(n)}
        for name in found.keys() - written.files.keys() - written.folders.keys():
            remove(name, folder)

    def _write(self, folder: int, name: str, file: SnapshotFile, written: Written) -> Stamp:
        handle = os.open(name, AS_NEW_FILE, 0o755 if file.executable else 0o644, dir_fd=folder)
        try:
            self.snapshot.contents.copy(file.sha256, partial(write_all, handle))
            self._user.make_owner(handle)
            self.watches.add(handle, written)
            return stamp_of(os.fstat(handle))
        finally:
            os.close(handle)


def dates_mapped_writes(folder: Path) -> bool:
    """Whether its file system changes a file's times when a page is read, and then written."""
    with suppress(OSError), tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"0")
        with mmap.mmap(file.fileno(), 1) as mapped:
            os.utime(file.fileno(), (0, 0))
            mapped[0] += 1
        return os.fstat(file.fileno()).st_mtime != 0
    return False


def with_above(folders: set[Written]) -> set[Written]:
    found: set[Written] = set()
    each: Written | None
    for each in folders:
        while each and each not in found:
            found.add(each)
            each = each.above
    return found


def write_all(handle: int, data: bytes) -> None:
    while data:
        data = data[os.write(handle, data) :]


def remove(name: str, folder: int) -> None:
    try:
        os.unlink(name, dir_fd=folder)
    except IsADirectoryError:
        shutil.rmtree(name, dir_fd=folder)
