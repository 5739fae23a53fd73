"""Writes files in a job's folder. The executor may be root, so it follows no link there."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from headrace_executor.errors import JobError
from headrace_executor.isolation.job_user import JobUser

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@contextmanager
def created(
    user: JobUser, folder: Path, path: str, *, replace: bool = False
) -> Iterator[IO[bytes]]:
    """A new file, and the folders above it. `path` has no `..` in it."""
    *above, name = path.split("/")
    taken = path
    try:
        with ExitStack() as opened:
            opened.callback(os.close, parent := os.open(folder, FOLDER))
            for depth, part in enumerate(above, 1):
                taken = "/".join(above[:depth])
                with suppress(FileExistsError):
                    os.mkdir(part, 0o755, dir_fd=parent)
                opened.callback(os.close, parent := os.open(part, FOLDER, dir_fd=parent))
                user.make_owner(parent)
            taken = path
            if replace:
                with suppress(FileNotFoundError):
                    os.unlink(name, dir_fd=parent)
            with open(name, "xb", opener=partial(os.open, mode=0o755, dir_fd=parent)) as file:
                user.make_owner(file.fileno())
                yield file
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise JobError(f'two of the job\'s files would be called "{taken}"') from None
    except OSError as error:
        raise JobError(f'cannot write the file "{path}": {error.strerror}') from None
