"""Starts a process that reaches the machine's files, but no other job and none of Headrace's."""

import _thread
import re
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from headrace_executor.isolation.landlock import Ruleset
from headrace_executor.isolation.limits import HIDDEN, Limits
from headrace_executor.isolation.rulesets import Rulesets

T = TypeVar("T")
PATH = re.compile(r"(?<![\w./])/[^\s:'\"’]+")
HIDDEN_PATH = "{} is hidden from jobs"
FIXED_PATH = "Jobs may only read {}, since Headrace or other jobs run what is in it"
ABOVE_PATH = (
    "Jobs cannot add or remove files directly in {}, since {} is kept from them. "
    "Use a folder within it"
)


class Sandbox:
    def __init__(self, abi: int, limits: Limits) -> None:
        self.abi = abi
        """Landlock's version. With 0, nothing is confined."""
        self.rulesets = Rulesets(abi)
        self._limits = limits

    def start(self, spawn: Callable[[], T], own: Path | None, more: Mapping[Path, int]) -> T:
        """A thread confines itself, spawns and ends, so no code has to run in the child."""
        if not self.abi:
            return spawn()
        spawned: Future[T] = Future()

        def confined(ruleset: Ruleset) -> None:
            try:
                ruleset.restrict_this_thread()
                spawned.set_result(spawn())
            except BaseException as error:
                spawned.set_exception(error)

        with self.rulesets.lent(self._limits.now(), own, more) as ruleset:
            _thread.start_new_thread(confined, (ruleset,))  # a Thread takes twice as long
            return spawned.result()

    def explained(self, error: str) -> str:
        """Linux says only "Permission denied", also where the file's own rights allow it."""
        if not self.abi or "Permission denied" not in error:
            return error
        limits = self._limits.now()
        line = next(line for line in reversed(error.splitlines()) if "Permission denied" in line)
        causes = (why_denied(Path(path), limits) for path in reversed(PATH.findall(line)))
        return f"{error}. {cause}" if (cause := next(filter(None, causes), None)) else error


def why_denied(path: Path, limits: dict[Path, int]) -> str | None:
    for limited, rights in sorted(limits.items(), key=lambda limit: limit[1]):
        if path.is_relative_to(limited):
            return (HIDDEN_PATH if rights == HIDDEN else FIXED_PATH).format(limited)
    below = [limited for limited in limits if limited.is_relative_to(path.parent)]
    return ABOVE_PATH.format(path.parent, min(below, key=limits.__getitem__)) if below else None
