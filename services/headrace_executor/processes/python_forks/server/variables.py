"""Notes which environment variables Python code uses.

Run with `python -S`, it does so for the hooks that packages run at every start of Python, and
prints the names. It fails if a hook does more than load code, since a child would not repeat that.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

EVERY = "="  # no variable's name
LOADING = (
    *("import", "exec", "compile", "marshal.", "code.", "function.", "object.", "builtins.id"),
    *("sys._getframe", "os.listdir", "os.scandir", "os.putenv", "os.unsetenv"),
)


def used_by(work: Callable[[], object]) -> set[str]:
    usual, used = type(os.environ), set()

    class NotingEnviron(usual):  # type: ignore[misc,valid-type]
        def __getitem__(self, name: str) -> object:
            used.add(name)
            return super().__getitem__(name)

        def __setitem__(self, name: str, value: str) -> None:
            used.add(name)
            super().__setitem__(name, value)

        def __iter__(self) -> object:
            used.add(EVERY)
            return super().__iter__()

    os.environ.__class__ = NotingEnviron
    work()
    os.environ.__class__ = usual
    return used


def used_by_start_hooks(environment: dict[str, str]) -> set[str]:
    reading, writing = os.pipe()
    as_output = [(os.POSIX_SPAWN_DUP2, writing, 1)]
    argv = [sys.executable, "-SB", __file__]
    pid = os.posix_spawn(sys.executable, argv, environment, file_actions=as_output)
    os.close(writing)
    with open(reading) as names:
        used = set(names.read().split())
    if os.waitpid(pid, 0)[1]:
        sys.exit(1)
    return used


def main() -> None:
    import site

    effects = []

    def note(event: str, details: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = details
            if flags & os.O_ACCMODE or str(path).startswith(os.getcwd()) or str(path)[0] != "/":
                effects.append(f"opens {path}")
        elif not event.startswith(LOADING):
            effects.append(f"calls {event}")

    del sys.path[0]
    sys.addaudithook(note)
    print(*used_by(site.main))
    if effects:
        sys.exit(f"a .pth file or sitecustomize {effects[0]} whenever Python starts")


if __name__ == "__main__":
    main()
