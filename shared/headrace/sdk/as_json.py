"""Writes definitions as JSON that knows the lines of the Python which built them."""

import ast
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from headrace.definitions.parsing.json_reader import LINES, SPANNING
from headrace.sdk.call_sites import Sources, first_line_of
from headrace.sdk.models import argument_for
from headrace.sdk.parts import Definition, Part

Row = tuple[int | str, str]
"""A line of the JSON, after the line of Python that it stands for."""


def as_json(definitions: Iterable[Definition], project: Path | None) -> dict[str, str]:
    """A text for each file in which some were built. One that is given twice is written once."""
    sources = Sources()
    found: defaultdict[str, dict[tuple[Row, ...], None]] = defaultdict(dict)
    for definition in dict.fromkeys(definitions):
        file = definition._sites[0].file
        beside = Path(file).resolve().parent
        is_upload = definition._written["kind"] == "File"
        writer = Writer(sources, file, beside if is_upload or not project else project)
        # By content too: a file that is imported under two names builds everything twice.
        found[file][tuple(writer.rows(definition, 1, None))] = None
    return {file: text_of(list(enclosed("[]", 1, each))) for file, each in found.items()}


def text_of(rows: list[Row]) -> str:
    lines, texts = zip(*rows, strict=True)
    return "\n".join([LINES + " ".join(map(str, lines)), *texts])


def enclosed(brackets: str, line: int, items: Iterable[Iterable[Row]]) -> Iterator[Row]:
    yield line, brackets[0]
    for index, item in enumerate(items):
        (at, text), *rest = item
        yield at, "," * bool(index) + text
        yield from rest
    yield line, brackets[1]


class Writer:
    """What was built in another file has the line in this one that called for it."""

    def __init__(self, sources: Sources, file: str, paths_from: Path) -> None:
        self._sources, self._file, self._paths_from = sources, file, paths_from

    def rows(self, value: Any, line: int, node: ast.AST | None) -> Iterator[Row]:
        line = getattr(node, "lineno", line)
        if isinstance(value, Part):
            yield from self._part(value, line)
        elif isinstance(value, dict):
            pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
            nodes = {key.value: item for key, item in pairs if isinstance(key, ast.Constant)}
            entries = (self._entry(key, item, line, nodes.get(key)) for key, item in value.items())
            yield from enclosed("{}", line, entries)
        elif isinstance(value, list):
            written = node.elts if isinstance(node, ast.List | ast.Tuple) else []
            places = dict(enumerate(written)) if len(written) == len(value) else {}
            items = (self.rows(item, line, places.get(n)) for n, item in enumerate(value))
            yield from enclosed("[]", line, items)
        else:
            first = first_line_of(value, node) if node and isinstance(value, str) else None
            yield f"{first}{SPANNING}" if first else line, json.dumps(value)

    def _part(self, part: Part, line: int) -> Iterator[Row]:
        nodes: dict[str, ast.AST] = {}
        if site := next((site for site in part._sites if site.file == self._file), None):
            line = self._sources.line(site)
            nodes = {name: each.value for name, each in self._sources.arguments(site).items()}
        written = dict(part._written)
        if isinstance(path := written.get("path"), str) and Path(path).is_absolute():
            real = Path(path).parent.resolve() / Path(path).name
            written["path"] = os.path.relpath(real, self._paths_from)
        entries = (self._entry(k, v, line, nodes.get(argument_for(k))) for k, v in written.items())
        return enclosed("{}", line, entries)

    def _entry(self, key: str, value: Any, line: int, node: ast.AST | None) -> Iterator[Row]:
        yield getattr(node, "lineno", line), f"{json.dumps(key)}:"
        yield from self.rows(value, line, node)
