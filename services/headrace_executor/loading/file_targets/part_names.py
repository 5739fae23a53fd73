"""Names the files of a set, and decides from their names alone which of them a load replaces.

A name such as `orders-20270131T235900123-all-3fa85f645717-00001.parquet` holds the load's time,
whether it has `all` the rows or only `adds` some, and a tag for its attempt. No other file is ever
removed. Loads count as having happened in the order of their times, so they need no lock.
"""

import hashlib
import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from headrace.definitions.ends.file_target import FileForm

LOAD = r"(\d{8}T\d{9})-(all|adds)-([0-9a-f]{12})"
TIME = "%Y%m%dT%H%M%S%f"


def tag_of(attempt_name: str) -> str:
    return hashlib.sha256(attempt_name.encode()).hexdigest()[:12]


class LoadId(NamedTuple):
    time: str
    scope: str
    tag: str

    def __str__(self) -> str:
        return "-".join(self)

    @property
    def overwrites(self) -> bool:
        return self.scope == "all"


class Part(NamedTuple):
    path: str
    """Within the target's folder."""
    keys: tuple[str, ...]
    """Of the `key=value` folders that it is in."""
    load: LoadId


def new_load(now: datetime, seen: Iterable[Part], tag: str, *, overwrites: bool) -> LoadId:
    """It comes after every load that it has seen, whatever their executors' clocks said."""
    if latest := max((part.load.time for part in seen), default=None):
        after = datetime.strptime(latest, TIME).replace(tzinfo=UTC) + timedelta(milliseconds=1)
        now = max(now, after)
    return LoadId(now.strftime(TIME)[:-3], "all" if overwrites else "adds", tag)


def part_name(form: FileForm, load: LoadId, number: int) -> str:
    return f"{form.stem}-{load}-{number:05}{form.ending}"


def parts_among(form: FileForm, paths: Iterable[str], *, any_ending: bool = False) -> list[Part]:
    """Those that a load of this target has written."""
    ending = r"\.[^/]+" if any_ending else re.escape(form.ending)
    name = rf"{re.escape(form.stem)}-{LOAD}-\d{{5}}{ending}"
    pattern = re.compile(rf"((?:[^/=]+=[^/]*/)*){name}")
    return [
        Part(found[0], tuple(re.findall("([^/=]+)=[^/]*/", found[1])), LoadId(*found.groups()[1:]))
        for found in map(pattern.fullmatch, paths)
        if found
    ]


def is_outdated(load: LoadId, parts: Iterable[Part]) -> bool:
    """A later load has replaced all the rows, and so would have removed this one's."""
    return any(part.load.overwrites and part.load > load for part in parts)


def replaced_by(load: LoadId, parts: Iterable[Part], earlier_tags: Collection[str]) -> list[Part]:
    return [
        part
        for part in parts
        if part.load.tag in earlier_tags or (load.overwrites and part.load < load)
    ]
