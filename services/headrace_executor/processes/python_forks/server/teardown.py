"""Lets Python end a job as usual, but spares the libraries that the server has imported.

Taking pandas apart takes longer than the rest of a short job. The job's own objects are still
finalized, so a file that it left open is flushed. If a library holds on to one, nothing is spared.
"""

from __future__ import annotations

import gc
import io
import os
import sys
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

Module = type(sys)
STANDARD_LIBRARY = os.path.dirname(os.__file__)


class WhenDropped:
    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def __del__(self) -> None:
        self._action()


class Teardown:
    def __init__(self) -> None:
        """The collector passes over all that exists by now, so children share its pages."""
        self._spared = dict(sys.modules)
        for name in ("sys", "builtins", "__main__"):
            del self._spared[name]
        self._last: Any = Module("_headrace_teardown")
        self._own: list[tuple[Any, int]] = []
        self._harmless = {id(self._last)}
        self._itself = self
        gc.collect()
        gc.freeze()

    def arrange(self) -> None:
        stdin: Any = sys.stdin
        self._harmless.update(map(id, (stdin, stdin.buffer, stdin.buffer.raw)))
        # Python drops this just before it empties sys.modules.
        sys.__interactivehook__ = WhenDropped(self._before_modules)  # type: ignore[assignment]

    def _before_modules(self) -> None:
        for name, module in list(sys.modules.items()):
            if self._spared.get(name) is module:
                del sys.modules[name]
            elif isinstance(module, Module) and is_jobs(name, module):
                self._own.append((ref(module), id(namespace(module))))
        # Python then collects garbage, and empties the modules that are left, the newest first.
        self._last.hook = WhenDropped(self._after_collection)
        self._harmless.add(id(self._last.hook))
        sys.modules[self._last.__name__] = self._last

    def _after_collection(self) -> None:
        if not self._is_any_left():
            return
        modules = [ref(each) for each in self._spared.values() if isinstance(each, Module)]
        self._spared.clear()
        gc.unfreeze()
        gc.collect()
        for each in reversed(modules):
            if (module := each()) is not None:
                names = namespace(module)
                for name in [name for name in names if name != "__builtins__"]:
                    names[name] = None

    def _is_any_left(self) -> bool:
        left = gc.get_objects()
        orphaned = {names for module, names in self._own if module() is None}
        finalized = {kind for kind in set(map(type, left)) if hasattr(kind, "__del__")}
        return any(
            id(each) in orphaned
            or (type(each) in finalized and id(each) not in self._harmless and not is_closed(each))
            for each in left
        )


def namespace(module: object) -> dict[str, Any]:
    """Without waking a module that loads lazily."""
    names: dict[str, Any] = object.__getattribute__(module, "__dict__")
    return names


def is_jobs(name: str, module: object) -> bool:
    file = namespace(module).get("__file__")
    if not isinstance(file, str) or name.startswith("headrace_launcher"):
        return False
    return "-packages/" in file or not file.startswith(STANDARD_LIBRARY)


def is_closed(value: Any) -> bool:
    return type(value) in (io.TextIOWrapper, io.BufferedWriter, io.FileIO) and value.closed
