"""The child process that runs Python files of definitions, and writes what they hold.

Its arguments are a descriptor for the answer, the project's folder or nothing, and the files.
"""

import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib import machinery
from itertools import chain, islice
from pathlib import Path
from types import CodeType, GeneratorType, ModuleType
from typing import TextIO

from headrace.definitions.parsing.tree import MOST_DOCUMENTS
from headrace.definitions.problems import Problem, quoted
from headrace.sdk.as_json import as_json
from headrace.sdk.call_sites import Sources, is_users
from headrace.sdk.parts import BUILT, Definition, DefinitionError

COLLECTIONS: tuple[type, ...] = (list, tuple, set, frozenset, type({}.values()))
GENERATORS = (GeneratorType, map, filter, chain)


class FromSource(machinery.SourceFileLoader):
    """Reads no .pyc of users' code, which an edit within the same second would leave as it is."""

    def get_code(self, fullname: str) -> CodeType | None:
        if is_users(self.path):
            return self.source_to_code(self.get_data(self.path), self.path)
        return super().get_code(fullname)


def import_from_source() -> None:
    hook = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (FromSource, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
    sys.path_hooks.insert(0, hook)
    sys.path_importer_cache.clear()


def run_files(files: list[Path], project: Path | None, result: TextIO) -> None:
    """It writes a line as it begins each file, and last its answer."""
    built: list[Definition] = []
    kept: list[Definition] = []
    problems: list[Problem] = []
    BUILT.set(built)
    for file in files:
        print("null", file=result, flush=True)
        try:
            kept += definitions_in(vars(imported(file, project or file.parent)), {})
        except DefinitionError as error:
            problems += error.problems
        except BaseException as error:  # sys.exit too: what follows it would be pruned
            problems.append(problem_of(error, file))
    problems = list(dict.fromkeys(problems or left_out(built, kept, files)))
    answer = {"texts": as_json(kept, project), "problems": [asdict(each) for each in problems]}
    print(json.dumps(answer), file=result)


def imported(file: Path, top: Path) -> ModuleType:
    """Imports start where they do in the project's jobs. No file is run twice."""
    os.chdir(top)
    roots = [folder for folder in (top, top / "src") if folder.is_dir()]
    sys.path[:0] = [str(folder) for folder in roots if str(folder) not in sys.path]
    root = next((each for each in reversed(roots) if file.is_relative_to(each)), file.parent)
    name = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    if getattr(sys.modules.get(name), "__file__", None) == str(file):
        return sys.modules[name]
    loader = FromSource(name, str(file))
    spec = importlib.util.spec_from_file_location(name, file, loader=loader)
    assert spec is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    loader.exec_module(module)
    return module


def definitions_in(value: object, seen: dict[int, object]) -> Iterator[Definition]:
    """Also those in lists, dicts and generators, at any depth."""
    if isinstance(value, Definition):
        yield value
    elif issubclass(type(value), (dict, *COLLECTIONS, *GENERATORS)) and id(value) not in seen:
        seen[id(value)] = value
        items = list(value.values()) if isinstance(value, Mapping) else value
        most = MOST_DOCUMENTS + 1 if isinstance(value, GENERATORS) else None
        for item in islice(items, most):  # type: ignore[call-overload]
            yield from definitions_in(item, seen)


def left_out(
    built: list[Definition], kept: list[Definition], files: list[Path]
) -> Iterator[Problem]:
    """Notes on what a file built and dropped, as a loop does that assigns each to one variable."""
    sources, applied, own = Sources(), set(map(title_of, kept)), set(map(str, files))
    for definition in (each for each in built if title_of(each) not in applied):
        site = next((s for s in definition._sites if s.code.co_name == "<module>"), None)
        if site and site.file in own:
            message = (
                f"{title_of(definition)} is built here and is not applied, since no variable at the"
                " top of the file holds it. Put it in a list"
            )
            yield Problem(site.file, sources.line(site), message, note=True)


def title_of(definition: Definition) -> str:
    written = definition._written
    return f"{written['kind'].lower()} {quoted(written.get('name', 'settings'))}"


def problem_of(error: BaseException, file: Path) -> Problem:
    """At the innermost line of users' code, with the lines that led there."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(each.filename, each.lineno or 1) for each in frames if is_users(each.filename)]
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_file():
        places.append((error.filename, error.lineno or 1))
        message = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        message = f"it calls sys.exit({error.code!r}), so it never reached its end"
    elif isinstance(error, ModuleNotFoundError):
        message += (
            f". Imports start from {Path.cwd()}, and from the packages of {sys.executable}."
            ' To name a function without importing it here, write call="module:function"'
        )
    *callers, (name, line) = places or [(str(file), 1)]
    way = [f"{os.path.relpath(name)}:{line}" for name, line in reversed(callers[-5:])]
    return Problem(name, line, message + f" (reached from {', '.join(way)})" * bool(way))


if __name__ == "__main__":
    descriptor, folder, *names = sys.argv[1:]
    del sys.argv[1:]
    import_from_source()
    with os.fdopen(int(descriptor), "w") as stream:
        run_files(list(map(Path, names)), Path(folder) if folder else None, stream)
    os._exit(0)  # a thread that a file has left running must not hold up the command
