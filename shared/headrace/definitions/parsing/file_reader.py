"""Turns the bytes of a YAML or JSON file into trees, one for each document."""

import json
import re
from dataclasses import dataclass, field

from headrace.definitions.parsing.json_reader import LINES, json_fault, read_json
from headrace.definitions.parsing.tree import (
    LARGEST_TEXT,
    MOST_DOCUMENTS,
    OverLimit,
    Refused,
    Tree,
    TreeNode,
)
from headrace.definitions.parsing.yaml_reader import documents_of, read_yaml
from headrace.definitions.problems import Problem

OPENS_WITH_BRACKET = re.compile(r"\s*([\[{]|/[/*])")
OPENS_LIKE_JSON = re.compile(r'\s*(/[/*]|(\[\s*)?\{\s*["/])')
# Files that were joined end to end each bring their own mark.
BYTE_ORDER_MARK = re.compile("^\ufeff+", re.MULTILINE)
TOO_MANY_DOCUMENTS = f"the file holds more than {MOST_DOCUMENTS:,} documents. Split it"


@dataclass(slots=True)
class Read:
    file: str
    roots: list[tuple[TreeNode, bool]] = field(default_factory=list)
    """Each document, and whether it could be read to its end."""
    problems: list[Problem] = field(default_factory=list)

    def add(self, tree: Tree, whole: bool) -> None:
        self.problems += [Problem(self.file, line, message) for line, message in tree.faults]
        for root in tree.roots:
            several = isinstance(root.data, list)
            nodes = [node for _, node in (root.children or {}).values()] if several else [root]
            self.roots += [(node, whole) for node in nodes if node.data is not None]
        if len(self.roots) > MOST_DOCUMENTS:
            raise OverLimit(self.roots[MOST_DOCUMENTS][0].line, TOO_MANY_DOCUMENTS)


def read(data: bytes | str, file: str) -> Read:
    try:
        text = _text_of(data)
        if text.startswith(LINES):
            lines, _, rest = text.partition("\n")
            if json_fault(rest) is None:
                return _from_json(rest, file, lines)
        if not OPENS_WITH_BRACKET.match(text):
            return _from_yaml(text, file)
        fault = json_fault(text)
        if fault is None:
            return _from_json(text, file)
        # YAML has brackets too, and takes JSON with a comma too many.
        found = _from_yaml(text, file)
        if OPENS_LIKE_JSON.match(text) and not all(whole for _, whole in found.roots):
            raise fault
        return found
    except Refused as refusal:
        return Read(file, problems=[Problem(file, refusal.line, str(refusal))])


def _text_of(data: bytes | str) -> str:
    if len(data) > LARGEST_TEXT:
        raise OverLimit(1, f"the file is larger than {LARGEST_TEXT >> 20} MiB. Split it")
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refused(line, "this line is not UTF-8 text. Save the file as UTF-8") from None
    return BYTE_ORDER_MARK.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def _from_json(text: str, file: str, lines: str | None = None) -> Read:
    found, tree = Read(file), Tree()
    read_json(text, tree, lines)
    found.add(tree, whole=True)
    return found


def _from_yaml(text: str, file: str) -> Read:
    found, tree = Read(file), Tree()
    for count, (line, document) in enumerate(documents_of(text)):
        if count > MOST_DOCUMENTS:
            raise OverLimit(line, TOO_MANY_DOCUMENTS)
        tree, whole = read_yaml(document, line, tree.values, tree.characters)
        found.add(tree, whole)
    return found
