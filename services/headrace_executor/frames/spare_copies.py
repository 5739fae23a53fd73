"""Spares the next job on this executor the download of a large frame that was just uploaded.

The file is moved and never shared, so only one reader gets it. The api still says which frame
that reader is to have.
"""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from headrace_executor.processes.lifecycle import Processes
from headrace_executor.runtime.job_files import opened_folder

SMALLEST = 8 * 1024 * 1024
KEPT_FOR = 60.0


def spare_of(processes: Processes, attempt: int) -> Path:
    return processes.work_folders.root / "frames" / str(attempt)


def set_aside(processes: Processes, attempt: int, folder: Path, path: str) -> None:
    """Only where jobs are confined, since another workspace's may run meanwhile."""
    if not processes.sandbox.abi:
        return
    spare, (above, _, name) = spare_of(processes, attempt), path.rpartition("/")
    with opened_folder(folder, above) as parent, suppress(OSError):
        status = os.stat(name, dir_fd=parent, follow_symlinks=False)
        if status.st_size >= SMALLEST and status.st_nlink == 1:
            spare.parent.mkdir(0o700, exist_ok=True)
            os.rename(name, spare, src_dir_fd=parent)
            loop = asyncio.get_running_loop()
            loop.call_later(KEPT_FOR, loop.run_in_executor, None, spare.unlink, True)


def take_spare(processes: Processes, folder: Path, path: str, attempt: int) -> bool:
    """Whether that attempt's frame is now at the path."""
    above, _, name = path.rpartition("/")
    with opened_folder(folder, above) as parent, suppress(OSError):
        os.rename(spare_of(processes, attempt), name, dst_dir_fd=parent)
        return True
    return False
