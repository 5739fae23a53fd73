"""Removes a folder, whatever a job has left in it. The guard loads this module."""

import contextlib
import os
import shutil
import stat


def remove_tree(path: str) -> None:
    with contextlib.suppress(OSError, RecursionError):
        if os.geteuid() != 0:
            unlock(path)
        shutil.rmtree(path, ignore_errors=True)


def unlock(path: str) -> None:
    """Tools such as Go's leave folders that their owner may not write to."""
    os.chmod(path, stat.S_IRWXU)  # noqa: PTH101
    for entry in list(os.scandir(path)):
        if entry.is_dir(follow_symlinks=False):
            with contextlib.suppress(OSError):
                unlock(entry.path)
