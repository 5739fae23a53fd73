"""Tells which files a job has written, from how its folder looked before and after."""

import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from headrace.definitions.artifact_patterns import Pattern
from headrace.definitions.problems import quoted
from headrace.results.packs import (
    LARGEST_KEPT,
    LONGEST_PATH,
    MOST_ARTIFACTS,
    Artifact,
    path_fault,
)
from headrace_executor.errors import JobError
from headrace_executor.runtime.job_files import opened_folder

NOT_FILES = {"l": "a link", "p": "a pipe", "s": "a socket"}


class Stamp(NamedTuple):
    """It changes when its file is written or replaced, but not when only the owner changes."""

    kind: str
    """As `find -type` has it: `f` for a file."""
    inode: int
    size: int
    modified: int
    """In nanoseconds."""
    executable: bool


Stamps = Mapping[str, Stamp]


def stamp_of(status: os.stat_result) -> Stamp:
    kind = stat.filemode(status.st_mode)[0].replace("-", "f")
    executable = bool(status.st_mode & stat.S_IXUSR)
    return Stamp(kind, status.st_ino, status.st_size, status.st_mtime_ns, executable)


def stamps_in(folder: Path, patterns: Iterable[Pattern]) -> dict[str, Stamp]:
    """Of all that the patterns reach, but for folders."""
    stamps, waiting = {}, [""]
    while waiting:
        above = waiting.pop()
        if len(above) > LONGEST_PATH:
            raise JobError(f"the path {quoted(above)} is longer than {LONGEST_PATH:,} bytes")
        with opened_folder(folder, above) as opened, os.scandir(opened) as entries:
            for entry in entries:
                path = f"{above}/{entry.name}".removeprefix("/")
                if not any(pattern.reaches(path) for pattern in patterns):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(path)
                else:
                    stamps[path] = stamp_of(entry.stat(follow_symlinks=False))
    return stamps


def written(patterns: Iterable[Pattern], before: Stamps, after: Stamps) -> list[Artifact]:
    """The files that the job wrote, of those that the patterns match."""
    files = []
    for path, stamp in sorted(after.items()):
        if stamp == before.get(path) or not any(pattern.matches(path) for pattern in patterns):
            continue
        if fault := path_fault(path):
            raise JobError(f"the artifact {path[:200]!a} cannot be kept: its path {fault}")
        if stamp.kind != "f":
            what = NOT_FILES.get(stamp.kind, "a device")
            raise JobError(f"the artifact {quoted(path)} is {what}, and only files can be kept")
        files.append(Artifact(path=path, size=stamp.size, executable=stamp.executable))
    return files


def require_within_limits(files: list[Artifact]) -> None:
    if len(files) > MOST_ARTIFACTS:
        raise JobError(
            f"it has {len(files):,} artifacts, and the limit is {MOST_ARTIFACTS:,}. Put many small "
            "files into one archive"
        )
    if (size := sum(file.size for file in files)) > LARGEST_KEPT:
        largest = max(files, key=lambda file: file.size)
        raise JobError(
            f"its artifacts have {size:,} bytes, and the limit is {LARGEST_KEPT >> 30} GiB. The "
            f"largest is {quoted(largest.path)}, with {largest.size:,}"
        )


def require_matches(patterns: Iterable[Pattern], files: list[Artifact], after: Stamps) -> None:
    for pattern in patterns:
        if any(pattern.matches(file.path) for file in files):
            continue
        start = f'"artifacts" has {quoted(pattern.text)}, which matches no file that the job wrote'
        for path, stamp in sorted(after.items()):
            if pattern.matches(path):
                raise JobError(f"{start}. {quoted(path)} was there before it started")
            if stamp.kind == "l" and pattern.reaches(path):
                raise JobError(f"{start}. {quoted(path)} is a link, which is not followed")
        raise JobError(f"{start} in its working folder")
