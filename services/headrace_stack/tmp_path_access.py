"""Lets jobs use a test's `tmp_path` under root, where they run as `nobody` and it is root's alone.

They get it through their group. Its owner stays root, since pytest and git check that.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

JOBS_GROUP = 65534


def open_to_jobs(tmp_path: Path, base: Path) -> None:
    """`base` is pytest's folder for the session. No folder that pytest did not make is changed."""
    own = next((each for each in base.parents if each.name.startswith("pytest-of-")), None)
    own = own or (base.parent if base.name.startswith("popen-gw") else base)  # xdist's worker
    for folder in tmp_path.parents:
        if folder.is_relative_to(own):
            share(str(folder), None, stat.S_IXGRP)
    for _, _, files, descriptor in os.fwalk(tmp_path):
        for name in (".", *files):
            share(name, descriptor, stat.S_IRWXG)


def share(name: str, folder: int | None, most: int) -> None:
    """The group gets the owner's rights, up to `most`. What a link leads to gets none."""
    with suppress(FileNotFoundError):  # a job may be at work
        descriptor = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
        try:
            status = os.fstat(descriptor)
            mode, opened = status.st_mode, f"/proc/self/fd/{descriptor}"
            is_own = stat.S_ISDIR(mode) or (stat.S_ISREG(mode) and status.st_nlink == 1)
            if is_own and status.st_uid == 0:
                os.chown(opened, -1, JOBS_GROUP)
                Path(opened).chmod(stat.S_IMODE(mode) | (mode >> 3 & most))
        finally:
            os.close(descriptor)
