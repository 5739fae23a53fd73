"""Turns a child of the server into what a fresh start of a job's command would have been."""

from __future__ import annotations

import builtins
import os
import site
import sys
import time
from _imp import _fix_co_filename  # type: ignore[attr-defined]
from importlib.machinery import ModuleSpec, SourceFileLoader

from . import kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

LAUNCHER = "headrace_launcher"


class CompiledLauncher:
    """Finds the launcher's modules where the job has them, but has compiled them already."""

    def __init__(self, folder: str) -> None:
        self.code: dict[str, CodeType] = {}
        for name in os.listdir(folder):
            with open(f"{folder}/{name}", "rb") as file:
                self.code[name] = compile(file.read(), "<string>", "exec", dont_inherit=True)
        self.folder = ""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        file = f"{module or '__init__'}.py"
        if package != LAUNCHER or file not in self.code:
            return None
        loader: Any = SourceFileLoader(name, f"{self.folder}/{file}")
        _fix_co_filename(self.code[file], loader.path)
        loader.get_code = lambda _: self.code[file]
        spec = ModuleSpec(name, loader, origin=loader.path)
        spec.has_location = True
        spec.submodule_search_locations = None if module else [self.folder]
        return spec


def python_path(variables: dict[str, str]) -> list[str]:
    named = variables.get("PYTHONPATH")
    return list(dict.fromkeys(map(os.path.abspath, named.split(":")))) if named else []


def become(argv: list[str], variables: dict[str, str], changed: set[str]) -> None:
    lines = [f"{name}={value}" for name, value in variables.items()]
    kernel.show_in_proc(list(map(os.fsencode, argv)), list(map(os.fsencode, lines)))
    if hasattr(sys, "orig_argv"):
        sys.orig_argv = argv
    forget_server(os.environ["HOME"], variables["HOME"])
    os.environ.update({name: value for name, value in variables.items() if name in changed})
    first = python_path(variables)
    sys.path[:] = first + [path for path in sys.path if path not in first]
    old: Any = sys.stdin  # it has noted whether the server's could seek
    new: Any = open(0, encoding=old.encoding, errors=old.errors, newline="\n", closefd=False)  # noqa: SIM115
    new.buffer.raw.name = "<stdin>"
    sys.stdin = sys.__stdin__ = new  # type: ignore[misc]


def forget_server(old_home: str, home: str) -> None:
    """`random` seeds itself anew at a fork."""
    modules: dict[str, Any] = sys.modules
    settings = getattr(modules.get("sysconfig"), "_CONFIG_VARS", None) or {}
    for names, name in (vars(site), "USER_BASE"), (vars(site), "USER_SITE"), (settings, "userbase"):
        if names.get(name):
            names[name] = names[name].replace(old_home, home)
    if tempfile := modules.get("tempfile"):
        tempfile.tempdir = None
    if logging := modules.get("logging"):
        logging._startTime = time.time_ns() if type(logging._startTime) is int else time.time()
    if threading := modules.get("threading"):
        threading.main_thread()._native_id = os.getpid()
    if generator := modules.get("numpy.random"):
        generator.seed()


def run(argv: list[str], launcher: CompiledLauncher) -> None:
    """`argv` is `python -u` and either a call's main file, or `-c RUN START FILE ARGUMENT…`."""
    main: Any = type(sys)("__main__")
    vars(main).update(__annotations__={}, __builtins__=builtins)
    main.__loader__ = sys.modules["__main__"].__loader__
    sys.modules["__main__"] = main
    if argv[2] == "-c":
        sys.argv = ["-c", *argv[5:]]
        sys.path.insert(0, "")
        del main
        exec(launcher.code["start.py"], {"__name__": "__main__"})
        return
    sys.argv, path = argv[2:], os.path.abspath(argv[2])
    sys.path.insert(0, os.path.dirname(path))
    launcher.folder = f"{sys.path[0]}/{LAUNCHER}"
    sys.meta_path.insert(0, launcher)
    vars(main).update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, vars(main))
