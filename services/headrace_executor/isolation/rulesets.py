"""Gives each process its ruleset. Making one costs a third of a short job, so they are used again.

A rule cannot be taken back, but one for a folder that has been removed allows nothing. And a
process keeps the rules that it started with, whatever is added later.
"""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from headrace_executor.isolation.landlock import ALL, Ruleset
from headrace_executor.isolation.rules import rules_for, tree_of

LONGEST_USE = 5.0  # a new mount changes no folder's time


class Rulesets:
    def __init__(self, abi: int) -> None:
        self._abi = abi
        self._protected: Mapping[Path, int] = {}
        self._above: dict[str, int | None] = {}
        """The folders whose entries the rules name, each with the time of its last change."""
        self._since = 0.0
        self._used: dict[Ruleset, str] = {}

    @contextlib.contextmanager
    def lent(
        self, protected: Mapping[Path, int], own: Path | None, more: Mapping[Path, int]
    ) -> Iterator[Ruleset]:
        """`own` is a folder that is never renamed, and whose name is never used again."""
        self._renew(protected)
        ruleset = self._spare() or self._new()
        for folder, rights in {**more, **({own: ALL} if own else {})}.items():
            ruleset.allow(str(folder), rights)
        try:
            yield ruleset
        finally:
            if own and not more:
                self._used[ruleset] = str(own)
            else:
                ruleset.close()

    def expire(self) -> None:
        """A ruleset also keeps the disk from freeing what its rules name."""
        if time.monotonic() - self._since > LONGEST_USE:
            self._forget()

    def _forget(self) -> None:
        while self._used:
            self._used.popitem()[0].close()
        self._since = time.monotonic()

    def _renew(self, protected: Mapping[Path, int]) -> None:
        if protected != self._protected or any(
            modified_at(f) != at for f, at in self._above.items()
        ):
            self._forget()
            above = {str(folder) for path in protected for folder in path.parents}
            self._protected, self._above = (
                protected,
                {folder: modified_at(folder) for folder in above},
            )

    def _spare(self) -> Ruleset | None:
        for ruleset, folder in self._used.items():
            try:
                os.lstat(folder)
            except FileNotFoundError:
                del self._used[ruleset]
                return ruleset
        return None

    def _new(self) -> Ruleset:
        ruleset = Ruleset(self._abi)
        for path, rights in rules_for(tree_of(self._protected)):
            ruleset.allow(path, rights)
        return ruleset


def modified_at(folder: str) -> int | None:
    try:
        return os.stat(folder).st_mtime_ns  # noqa: PTH116
    except OSError:
        return None
