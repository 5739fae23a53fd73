"""Checks that a job may read and change a database's file. `os.access` ignores confinement."""

import os
import pwd
import tempfile
from pathlib import Path

from headrace_executor.errors import JobError
from headrace_executor.isolation.job_user import name_of


def check_readable(path: Path) -> None:
    for folder in reversed(path.parents):
        if not folder.is_dir():
            raise JobError(f"the executor has no folder {path.parent}")
        if not os.access(folder, os.X_OK):
            raise JobError(forbidden("enter", folder))
    if not path.exists():
        return
    if not os.access(path, os.R_OK):
        raise JobError(forbidden("read", path))
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except PermissionError:
        raise JobError(f"{path} is hidden from jobs") from None


def why_unchangeable(path: Path) -> str:
    """The journal is written beside the file."""
    if fixed := [p for p in (path, path.parent) if p.exists() and not os.access(p, os.W_OK)]:
        return forbidden("write to", *fixed)
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except PermissionError:  # the executor adds which of its limits that is
        return f"no file can be made beside it ('{path}': Permission denied)"
    except OSError:  # such as a full disk, which is no reason not to read
        pass
    return ""


def forbidden(action: str, *paths: Path) -> str:
    user = name_of(pwd.getpwuid, os.geteuid())
    return (
        f'jobs run as the user "{user}", who may not {action} {" or ".join(map(str, paths))}. '
        "Give that user the right, or keep the file in a folder that it owns"
    )
