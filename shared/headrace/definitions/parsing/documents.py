"""A definition together with the place where it was written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from headrace.definitions.kinds.registry import Definition
from headrace.definitions.parsing.tree import TreeNode
from headrace.definitions.problems import Path, Problem


class Origin(NamedTuple):
    file: str
    line: int


class CodeFile(NamedTuple):
    """A file that a `path` names."""

    name: str
    """As messages show it."""
    text: str


@dataclass(frozen=True, slots=True)
class Document:
    definition: Definition
    file: str
    line: int = 1
    node: TreeNode | None = field(default=None, repr=False, compare=False)
    gaps: frozenset[Path] = frozenset()
    """The parts that could not be read. If there are any, `definition` has stand-ins for them,
    and serves only to check the rest."""
    origins: Mapping[Path, Origin] = field(default_factory=dict, compare=False)
    """Where each key that a values file has set was written."""
    code: Mapping[Path, CodeFile] = field(default_factory=dict, compare=False)
    """The file of each key whose text was read from a `path`."""

    def lacks(self, *path: str | int) -> bool:
        """Whether this place, or one that holds it, could not be read."""
        return bool(self.gaps) and any(path[:size] in self.gaps for size in range(len(path) + 1))

    def has_gaps_in(self, *path: str | int) -> bool:
        """Whether this place, or any part of it, could not be read."""
        return self.lacks(*path) or any(gap[: len(path)] == path for gap in self.gaps)

    def origin_of(self, path: Path) -> Origin | None:
        return self.origins.get(path[:2]) or self.origins.get(path[:1])

    def line_of(self, path: Path, offset: int | None = None) -> int:
        return self.node.line_of(path, offset) if self.node else self.line

    def place_of(self, path: Path, offset: int | None = None) -> Origin:
        """Where a key, or a character of its text, was written: here or in another file."""
        if code := self.code.get(path):
            return Origin(code.name, code.text.count("\n", 0, offset or 0) + 1)
        return self.origin_of(path) or Origin(self.file, self.line_of(path, offset))


@dataclass(frozen=True, slots=True)
class Loaded:
    """The documents may be saved or run only if there are no problems."""

    documents: list[Document]
    problems: list[Problem]
