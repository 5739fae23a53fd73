"""Imports libraries, and notes all that could make a job's own import of them differ."""

from __future__ import annotations

import os
import sys

from .variables import EVERY, used_by, used_by_start_hooks

# jemalloc stops its thread at a fork, and works without it.
KNOWN_THREADS = {"jemalloc_bg_thd"}
# These differ in each job, and a child puts right what was made of them.
OF_EACH_JOB = {"HOME", "TMPDIR"}


class Preload:
    def __init__(self, modules: list[str], environment: dict[str, str]) -> None:
        """`environment` is what the server was started with."""
        self._environment = environment
        self._missing = {"sitecustomize", "usercustomize"}
        self._installed = installed()
        self._used = used_by_start_hooks(environment)
        sys.meta_path.append(self)
        self._used |= used_by(lambda: list(map(__import__, modules)))
        sys.meta_path.remove(self)
        self._loaded = {name.partition(".")[0] for name in sys.modules} - {"__main__"}

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        """As the last finder, it hears of the modules that a library has tried in vain."""
        if path is None:
            self._missing.add(name)

    def is_stale(self) -> bool:
        return installed() != self._installed

    def changed(self, variables: dict[str, str]) -> set[str]:
        return {name for name, value in variables.items() if self._environment.get(name) != value}

    def has_used(self, names: set[str]) -> bool:
        return EVERY in self._used or bool(names & self._used - OF_EACH_JOB)

    def is_shadowed_by(self, folder: str) -> bool:
        """Whether a fresh Python, with this on its path, would import something else."""
        try:
            entries = os.listdir(folder)
        except FileNotFoundError:
            return False
        for entry in entries:
            name, dot, _ = entry.partition(".")
            if dot and not entry.endswith((".py", ".pyc", ".so")):
                continue
            if name in self._missing:
                return True
            if name in self._loaded and (dot or is_package(f"{folder}/{entry}")):
                return True
        return False


def is_package(path: str) -> bool:
    return os.path.isdir(path) and any(name.startswith("__init__.") for name in os.listdir(path))


def installed() -> list[tuple[int, int]]:
    """Changes when Python is replaced, or a package is added, upgraded or removed."""
    found = map(os.stat, filter(os.path.exists, (sys.executable, *sys.path)))
    return [(each.st_ino, each.st_mtime_ns) for each in found]


def why_unforkable() -> str | None:
    """What the children of this process would share, or lack."""
    if os.fork() == 0:  # OpenBLAS ends its threads at the first fork, and starts them when needed
        os._exit(0)
    os.wait()
    others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
    if threads := {read(f"/proc/self/task/{each}/comm").strip() for each in others} - KNOWN_THREADS:
        return f"a library has started threads ({', '.join(sorted(threads))})"
    if len(os.listdir("/proc/self/fd")) > 4:  # with the one that lists them
        return "a library has kept a file open"
    if " rw-s " in read("/proc/self/maps"):
        return "a library has made shared memory"
    if "multiprocessing" in sys.modules:
        return "a library has imported multiprocessing, which makes a key"
    return None


def read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())
