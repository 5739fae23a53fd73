"""The listing of a project's snapshot: its files' paths, contents and executable bits.

The command makes a listing, the api stores it and executors read it, so each checks it here.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import NamedTuple

import orjson

MOST_SNAPSHOT_FILES = 50_000
LARGEST_SNAPSHOT = 256 * 1024 * 1024
LONGEST_PATH = 1024  # bytes
LONGEST_NAME = 255  # bytes, as in a Linux folder
NAMED = 5
RESERVED = frozenset(("", ".", "..", ".git", ".headrace"))
SHA256 = re.compile("[0-9a-f]{64}")
SHA256_LENGTH = 64


class SnapshotFile(NamedTuple):
    """A plain file. A snapshot has no links and no empty folders."""

    path: str
    sha256: str
    size: int
    executable: bool


Listing = list[SnapshotFile]
"""In the order of their paths."""


def digest_of(files: Listing) -> str:
    text = "".join([f"{path}\0{sha256}\0{executable:d}\0" for path, sha256, _, executable in files])
    return hashlib.sha256(text.encode()).hexdigest()


def listing_json(files: Iterable[SnapshotFile]) -> bytes:
    return orjson.dumps(list(map(tuple, files)))


def parse_listing(data: bytes) -> Listing:
    """Raises ValueError unless all the files can be written into one folder, and stay in it."""
    rows = orjson.loads(data)
    if not isinstance(rows, list) or not all(map(_is_row, rows)):
        raise ValueError("it is not a JSON array of [path, SHA-256, size, executable]")
    files = sorted(map(SnapshotFile._make, rows), key=attrgetter("path"))
    check_size([(each.path, each.size) for each in files])
    check_paths([each.path for each in files])
    return files


def check_paths(paths: Collection[str]) -> None:
    folders: set[str] = set()
    for path in paths:
        folder, slash, name = path.rpartition("/")
        _check_name(path, name)
        while slash and folder not in folders:
            folders.add(folder)
            folder, slash, name = folder.rpartition("/")
            _check_name(path, name)
    if len(distinct := set(paths)) < len(paths):
        raise ValueError(f'it holds "{Counter(paths).most_common(1)[0][0]}" twice')
    if both := folders & distinct:
        raise ValueError(f'it holds "{min(both)}" both as a file and as a folder')


def check_size(sizes: Collection[tuple[str, int]]) -> None:
    if (total := sum(size for _, size in sizes)) > LARGEST_SNAPSHOT:
        largest = sorted(sizes, key=lambda each: -each[1])[:NAMED]
        raise ValueError(
            f"its files have {in_mib(total)}, and the limit is {LARGEST_SNAPSHOT >> 20} MiB. "
            f"The largest: {', '.join(f'{path} ({in_mib(size)})' for path, size in largest)}"
        )
    if len(sizes) > MOST_SNAPSHOT_FILES:
        tops = Counter(path.partition("/")[0] if "/" in path else "." for path, _ in sizes)
        fullest = (f"{top}/ ({count:,})" for top, count in tops.most_common(NAMED))
        raise ValueError(
            f"it has {len(sizes):,} files, and the limit is {MOST_SNAPSHOT_FILES:,}. "
            f"The fullest folders: {', '.join(fullest)}"
        )


def in_mib(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB"


def _is_row(row: object) -> bool:
    return (
        type(row) is list
        and list(map(type, row)) == [str, str, int, bool]
        and row[2] >= 0
        and SHA256.fullmatch(row[1]) is not None
    )


def _check_name(path: str, name: str) -> None:
    if name.lower() in RESERVED or "\0" in name:
        raise ValueError(f"{path[:LONGEST_PATH]!r} is not the path of a file within a project")
    try:
        is_long = len(path.encode()) > LONGEST_PATH or len(name.encode()) > LONGEST_NAME
    except UnicodeEncodeError:
        raise ValueError(f"the name {path!r} is not UTF-8") from None
    if is_long:
        raise ValueError(
            f"{path[:100]!r}… is too long: a path has at most {LONGEST_PATH:,} bytes, "
            f"and a name in it {LONGEST_NAME}"
        )
