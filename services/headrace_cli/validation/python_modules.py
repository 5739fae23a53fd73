"""Looks up a name in a project's Python modules by reading their source."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOTS = (".", "src")
COMPILED = (".so", ".pyd", ".pyx", ".pyc")
# With these a module can give itself any name.
DYNAMIC = {"globals", "locals", "vars", "exec", "setattr", "__getattr__", "modules"}
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Module:
    name: str
    file: Path
    """A folder, for a package with no `__init__.py`."""

    @property
    def is_package(self) -> bool:
        return self.file.is_dir() or self.file.name == "__init__.py"

    @cached_property
    def tree(self) -> ast.Module | None:
        """None if its source cannot be read here."""
        try:
            with warnings.catch_warnings(action="ignore"):
                source = b"" if self.file.is_dir() else self.file.read_bytes()
                return None if self.file.suffix in COMPILED else ast.parse(source)
        except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
            return None

    @cached_property
    def bindings(self) -> dict[str, list[ast.AST]]:
        """What gives each name at its top level. `*` has the imports of all names."""
        found: dict[str, list[ast.AST]] = {}
        for name, node in bindings_in(self.tree) if self.tree else ():
            found.setdefault(name, []).append(node)
        return found

    @cached_property
    def is_open(self) -> bool:
        """Whether it may have names that its source does not show."""
        if self.tree is None or "__getattr__" in self.bindings:
            return True
        return any(
            isinstance(node, ast.Global)
            or (isinstance(node, ast.Name) and node.id in DYNAMIC)
            or (isinstance(node, ast.Attribute) and node.attr == "modules")
            for node in ast.walk(self.tree)
        )


@dataclass(frozen=True, slots=True)
class Found:
    function: Function | None = None
    """None if what it takes is not certain: it is decorated, assigned or from elsewhere."""


class Modules:
    def __init__(self, folder: Path) -> None:
        self._roots = [folder / each for each in ROOTS if (folder / each).is_dir()]
        self._found: dict[str, Module | None] = {}

    def find(self, name: str) -> Module | None:
        if name not in self._found:
            places = [root.joinpath(*name.split(".")) for root in self._roots]
            files = [file for place in places for file in files_for(place)]
            folders = (place for place in places if place.is_dir())
            file = next(iter(files), None) or next(folders, None)
            self._found[name] = Module(name, file) if file else None
        return self._found[name]

    def beside(self, name: str) -> list[str]:
        """The modules that a misspelt name may mean."""
        *package, _ = name.split(".")
        entries = (each for root in self._roots for each in root.joinpath(*package).glob("[!._]*"))
        return [".".join([*package, e.stem]) for e in entries if e.suffix == ".py" or e.is_dir()]

    def look_up(
        self, module: Module, name: str, seen: frozenset[str] = frozenset()
    ) -> Found | None:
        """None only if the module surely has no such name."""
        if (step := f"{module.name}:{name}") in seen:
            return None
        seen |= {step}
        match module.bindings.get(name, []):
            case [ast.FunctionDef() | ast.AsyncFunctionDef() as function]:
                is_certain = not function.decorator_list and "*" not in module.bindings
                return Found(function if is_certain else None)
            case [ast.ImportFrom() as statement]:
                source = self.find(imported_from(statement, module))
                own = next(
                    each.name for each in statement.names if (each.asname or each.name) == name
                )
                return (source and self.look_up(source, own, seen)) or Found()
            case [_, *_]:
                return Found()
        for star in module.bindings.get("*", ()):
            assert isinstance(star, ast.ImportFrom)
            source = self.find(imported_from(star, module))
            if source is None or self.look_up(source, name, seen):
                return Found()
        is_submodule = module.is_package and self.find(f"{module.name}.{name}")
        return Found() if module.is_open or is_submodule else None


def files_for(place: Path) -> Iterator[Path]:
    plain = (place / "__init__.py", place.with_name(f"{place.name}.py"))
    yield from (each for each in plain if each.is_file())
    yield from (each for each in place.parent.glob(f"{place.name}.*") if each.suffix in COMPILED)


def imported_from(statement: ast.ImportFrom, module: Module) -> str:
    package = module.name.split(".")[: None if module.is_package else -1]
    start = package[: len(package) - statement.level + 1] if statement.level else []
    return ".".join([*start, *filter(None, [statement.module])]) or "__main__"


def bindings_in(tree: ast.Module) -> Iterator[tuple[str, ast.AST]]:
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, SCOPES):
            yield node.name, node
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield from ((each.asname or each.name.partition(".")[0], node) for each in node.names)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, node
        elif isinstance(node, ast.MatchAs) and node.name:
            yield node.name, node
        else:
            pending += ast.iter_child_nodes(node)
