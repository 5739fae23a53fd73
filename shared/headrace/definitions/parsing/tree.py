"""The values of a file with their lines, built up within the limits on a file."""

import re
from dataclasses import dataclass, field
from typing import Any

from headrace.definitions.problems import Path, quoted

LARGEST_TEXT = 16 * 1024 * 1024
DEEPEST = 64
MOST_VALUES = 500_000
MOST_DOCUMENTS = 10_000

UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Refused(Exception):
    """The text cannot be read any further."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class OverLimit(Refused):
    """Nothing more of the file is read."""


@dataclass(slots=True)
class TreeNode:
    data: Any
    """Text, None, or a list or dict of these."""
    line: int
    children: "dict[str | int, tuple[int, TreeNode]] | None" = None
    """By key or position: the line of each entry, and its value."""
    source: str | None = None
    """Text that spans lines, as written from `line` on."""

    def line_of(self, path: Path, offset: int | None = None) -> int:
        """The line of the nearest thing on the path, or of a character in the text at its end."""
        node, line = self, self.line
        for step in path:
            if not node.children or step not in node.children:
                return line
            line, node = node.children[step]
        if offset is None or not isinstance(node.data, str):
            return line
        # Indentation and folding change only white space, so count all else.
        before, line = len("".join(node.data[:offset].split())), node.line
        for written in (node.source or "").split("\n")[:-1]:
            before -= len("".join(written.split()))
            if before < 0:
                break
            line += 1
        return line


@dataclass(slots=True)
class Size:
    values: int = 0
    characters: int = 0
    depth: int = 0


@dataclass(slots=True)
class Open:
    """A list or mapping whose end has not been read."""

    node: TreeNode
    anchor: str | None
    before: Size
    key: TreeNode | None = None
    merged: list[TreeNode] = field(default_factory=list)
    depth: int = 1


class Tree:
    """Takes a parser's events. An alias shares its anchor's node, but counts at its full size."""

    def __init__(self, values: int = 0, characters: int = 0) -> None:
        self.roots: list[TreeNode] = []
        self.faults: list[tuple[int, str]] = []
        self.values, self.characters = values, characters
        self._open: list[Open] = []
        self._anchors: dict[str, tuple[TreeNode, Size]] = {}

    @property
    def wants_key(self) -> bool:
        top = self._open[-1] if self._open else None
        return top is not None and top.key is None and isinstance(top.node.data, dict)

    def scalar(self, node: TreeNode, anchor: str | None = None) -> None:
        text = node.data or ""
        if UNSTORABLE.search(text):
            raise Refused(node.line, _unstorable(text))
        self._count(node.line, 1, len(text))
        if anchor:
            self._anchors[anchor] = node, Size(1, len(text))
        self._attach(node, node.line)

    def begin(self, data: list[Any] | dict[str, Any], line: int, anchor: str | None = None) -> None:
        node, before = TreeNode(data, line, {}), Size(self.values, self.characters)
        self._count(line, 1, 0, depth=1)
        self._attach(node, line)
        self._open.append(Open(node, anchor, before))

    def end(self) -> None:
        done = self._open.pop()
        for merged in done.merged:
            _merge(merged, done.node)
        if done.anchor:
            values, characters = done.before.values, done.before.characters
            size = Size(self.values - values, self.characters - characters, done.depth)
            self._anchors[done.anchor] = done.node, size
        self._deepen(done.depth)

    def alias(self, anchor: str, line: int) -> None:
        if anchor not in self._anchors:
            raise Refused(
                line,
                "a value that starts with * repeats an earlier &anchor of its document, "
                "and there is none of that name. If it is text, put it in quotes",
            )
        node, size = self._anchors[anchor]
        self._count(line, size.values, size.characters, size.depth)
        self._attach(node, line)
        self._deepen(size.depth)

    def _deepen(self, depth: int) -> None:
        if self._open:
            self._open[-1].depth = max(self._open[-1].depth, depth + 1)

    def _count(self, line: int, values: int, characters: int, depth: int = 0) -> None:
        self.values += values
        self.characters += characters
        if len(self._open) + depth > DEEPEST:
            raise OverLimit(line, f"lists and mappings are nested more than {DEEPEST} deep")
        if self.values > MOST_VALUES:
            limit = f"{MOST_VALUES:,} keys and values"
        elif self.characters > LARGEST_TEXT:
            limit = f"{LARGEST_TEXT >> 20} MiB of text"
        else:
            return
        raise OverLimit(line, f"the file holds more than {limit}, counting each alias in full")

    def _attach(self, node: TreeNode, line: int) -> None:
        if not self._open:
            self.roots.append(node)
            return
        top = self._open[-1]
        data, children = top.node.data, top.node.children
        assert children is not None
        if isinstance(data, list):
            children[len(data)] = line, node
            data.append(node.data)
        elif top.key is None:
            if not isinstance(node.data, str):
                raise Refused(
                    line, "a key must be text. Put a value that starts with { or [ in quotes"
                )
            top.key = node
        else:
            key, top.key = top.key, None
            if key.data == "<<" and type(key.data) is not str:
                top.merged.append(node)
            elif key.data in data:
                first = children[key.data][0]
                message = f"the key {quoted(key.data)} is given twice, first on line {first}"
                self.faults.append((key.line, f"{message}. Keep one, or put --- between documents"))
            else:
                children[str(key.data)] = key.line, node
                data[str(key.data)] = node.data


def _merge(merged: TreeNode, into: TreeNode) -> None:
    several = isinstance(merged.data, list) and merged.children is not None
    for source in [node for _, node in (merged.children or {}).values()] if several else [merged]:
        if not isinstance(source.data, dict):
            raise Refused(into.line, "<< merges a mapping, or a list of them, such as <<: *common")
        assert source.children is not None and into.children is not None
        for key, child in source.children.items():
            into.children.setdefault(key, child)
            into.data.setdefault(key, source.data[key])


def _unstorable(text: str) -> str:
    if "\0" in text:
        return "this text holds a NUL character, which cannot be stored. Remove it"
    return (
        "this text holds half of a surrogate pair (\\ud800 to \\udfff). Write the whole character"
    )
