"""Writes and reads files in a job's folder. The executor may be root, so it follows no link."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from headrace.definitions.problems import quoted
from headrace.results.packs import BATCH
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


@contextmanager
def opened_folder(folder: Path, path: str) -> Iterator[int]:
    """`path` is empty for the job's folder itself."""
    try:
        with ExitStack() as held:
            held.callback(os.close, parent := os.open(folder, FOLDER))
            for part in path.split("/") if path else ():
                held.callback(os.close, parent := os.open(part, FOLDER, dir_fd=parent))
            yield parent
    except OSError as error:
        where = f"the folder {quoted(path)}" if path else "the working folder"
        raise JobError(f"cannot read {where}: {error.strerror}") from None


def opened_file(folder: Path, path: str) -> IO[bytes]:
    """Only a plain file is opened: opening a pipe waits, and opening a device may act on it."""
    above, _, name = path.rpartition("/")
    with opened_folder(folder, above) as parent, ExitStack() as held:
        try:
            held.callback(
                os.close, found := os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=parent)
            )
            status = os.fstat(found)
            is_anothers = status.st_nlink > 1 and status.st_uid != os.fstat(parent).st_uid
            if not stat.S_ISREG(status.st_mode) or is_anothers:
                raise JobError(f"{quoted(path)} is not a file of the job's own")
            return Path(f"/proc/self/fd/{found}").open("rb", buffering=0)
        except OSError as error:
            raise JobError(f"cannot read the file {quoted(path)}: {error.strerror}") from None


def chunks_of(folder: Path, path: str, size: int) -> Iterator[bytes]:
    """The bytes of a file that was seen to have that size."""
    with opened_file(folder, path) as file:
        while size and (chunk := file.read(min(size, BATCH))):
            size -= len(chunk)
            yield chunk
        if size or file.read(1):
            raise JobError(f"the file {quoted(path)} changed while it was read")
