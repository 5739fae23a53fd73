"""Hashes a project's files, and remembers the hashes of those that cannot change unnoticed."""

import hashlib
import os
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from os.path import expanduser
from pathlib import Path

import orjson

from headrace.client.apply.snapshot.left_out import (
    RULES,
    holds_definitions_or_values,
    may_hold_settings,
)

PRIVATE = ""
"""In place of the hash of a file that must not be sent."""
SETTLED_AFTER = 1_000_000_000  # nanoseconds
FEW_FILES, FEW_BYTES = 200, 8 * 1024 * 1024  # are hashed too quickly to be worth a cache


def hashes_of(folder: Path, statuses: Mapping[str, os.stat_result]) -> dict[str, tuple[str, int]]:
    """Each file's hash and size. The statuses must all have been taken before this is called."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or expanduser("~/.cache"))  # noqa: PTH111
    cache = home / "headrace/hashes" / hashlib.sha256(bytes(folder) + RULES).hexdigest()
    is_small = len(statuses) < FEW_FILES and sum(s.st_size for s in statuses.values()) < FEW_BYTES
    # A container's user may have no home, and CI may keep its caches within the project.
    is_cached = not is_small and cache.is_absolute() and not cache.is_relative_to(folder)
    known, kept, found = read_cache(cache) if is_cached else {}, {}, {}
    passed = passed_times(statuses)
    for path, status in statuses.items():
        stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        entry = known.get(path)
        if entry and entry[0] == stamp:
            found[path], kept[path] = (entry[1], status.st_size), entry
            continue
        found[path] = measure(folder / path, status.st_size)
        if status.st_ctime_ns < passed.get(status.st_dev, 0):
            kept[path] = [stamp, found[path][0]]
    if is_cached and kept != known:
        write_cache(cache, kept)
    return found


def passed_times(statuses: Mapping[str, os.stat_result]) -> dict[int, int]:
    """For each file system, a time that its clock has surely passed.

    An edit within the same tick of that clock leaves a file's times as they were. The clock may be
    coarse, or a server's, so the proof is another file's later time.
    """
    now, latest = time.time_ns(), dict[int, int]()
    for status in statuses.values():
        if latest.get(status.st_dev, 0) < status.st_ctime_ns <= now:
            latest[status.st_dev] = status.st_ctime_ns
    return {device: min(moment, now - SETTLED_AFTER) for device, moment in latest.items()}


def measure(path: Path, size: int) -> tuple[str, int]:
    with path.open("rb", buffering=0) as file:
        if size > FEW_BYTES and not may_hold_settings(path.name, size):
            return hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
        data = file.read()
    if may_hold_settings(path.name, size) and holds_definitions_or_values(path.name, data):
        return PRIVATE, len(data)
    return hashlib.sha256(data).hexdigest(), len(data)


def read_cache(cache: Path) -> dict[str, list[str]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(orjson.loads(cache.read_bytes()))
    return {}


def write_cache(cache: Path, entries: dict[str, list[str]]) -> None:
    """The home folder may be read-only, and then each apply hashes every file."""
    unfinished = cache.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        cache.parent.mkdir(0o700, parents=True, exist_ok=True)
        unfinished.write_bytes(orjson.dumps(entries))
        unfinished.replace(cache)
