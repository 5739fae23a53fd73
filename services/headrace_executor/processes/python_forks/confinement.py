"""Confines a fork server, and each of its jobs within that.

A child can only lose rights. The server runs users' packages, so it must not reach all jobs'
folders. It gets one folder, and a job's is moved into that while the job runs.
"""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from headrace_executor.errors import JobError
from headrace_executor.isolation.landlock import ALL, READ, Ruleset
from headrace_executor.isolation.rules import rules_for, tree_of
from headrace_executor.isolation.rulesets import LONGEST_USE, modified_at
from headrace_executor.isolation.sandbox import Sandbox


class Confinement:
    def __init__(self, sandbox: Sandbox, readable: Sequence[Path]) -> None:
        """Make it just before the server starts."""
        self._sandbox, self._readable = sandbox, readable
        self._protected = sandbox.protected_paths.now()
        self._above = {str(folder) for path in self._protected for folder in path.parents}
        self._changed = list(map(modified_at, self._above))
        self._checked = time.monotonic()
        self._rules = rules_of(self._protected)
        self._next: Ruleset | None = None

    def is_current(self) -> bool:
        """Whether the server may reach just what a job that starts now may."""
        if not self._sandbox.abi:
            return True
        if self._sandbox.protected_paths.now() != self._protected:
            return False
        changed = list(map(modified_at, self._above))
        if changed != self._changed or time.monotonic() - self._checked > LONGEST_USE:
            if not rules_of(self._protected).items() <= self._rules.items():
                return False
            self._changed, self._checked = changed, time.monotonic()
            self.close()  # its rules have followed whatever was moved to a hidden place
        return True

    @contextlib.contextmanager
    def for_job(self, home: Path) -> Iterator[list[int]]:
        """The handles of its rulesets. Whoever has one can add to it, so none is used again."""
        self.prepare()
        ruleset, self._next = self._next, None
        if ruleset is None:
            yield []
            return
        with contextlib.closing(ruleset):
            ruleset.allow(str(home), ALL)
            yield [ruleset.handle]

    def prepare(self) -> None:
        """Makes the next job's ruleset, so that it need not wait for that."""
        if self._sandbox.abi and self._next is None:
            ruleset = Ruleset(self._sandbox.abi)
            for path, (rights, *_) in self._rules.items():
                ruleset.allow(path, rights)
            for folder in self._readable:
                ruleset.allow(str(folder), READ)
            self._next = ruleset

    def close(self) -> None:
        if self._next:
            self._next.close()
            self._next = None


def rules_of(protected: Mapping[Path, int]) -> dict[str, tuple[int, ...]]:
    """A rule is for what had the path when it was made, so each comes with that file's id."""
    rules: dict[str, tuple[int, ...]] = {}
    for path, rights in rules_for(tree_of(protected)):
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            rules[path] = rights, status.st_dev, status.st_ino
    return rules


@contextlib.contextmanager
def moved_into(folder: Path, home: Path) -> Iterator[Path]:
    """A link keeps its place: `Rulesets` takes a missing folder for one that is removed.

    Its path gets no longer, or a socket that a fresh job can make there might not fit.
    """
    moved = folder / home.name[len(folder.name) + 1 :]
    if moved.exists():
        raise FileExistsError(moved)
    with contextlib.ExitStack() as held:
        held.callback(os.close, handle := os.open(home, os.O_RDONLY | os.O_DIRECTORY))
        home.rename(moved)
        held.callback(move_back, handle, moved, home)
        home.symlink_to(moved)
        yield moved


def move_back(handle: int, moved: Path, home: Path) -> None:
    home.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        os.fchmod(handle, 0o700)  # a folder that its owner may not write to cannot be moved
        moved.rename(home)
    if not (os.path.lexists(home) and os.path.samestat(home.lstat(), os.fstat(handle))):
        with contextlib.suppress(OSError):
            home.unlink()
        raise JobError("its working folder was removed or replaced while it ran")
