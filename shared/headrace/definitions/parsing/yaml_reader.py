"""Reads one YAML document into a tree, and notices where YAML would silently drop text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from headrace.definitions.parsing import yaml_advice
from headrace.definitions.parsing.tree import Refused, Tree, TreeNode
from headrace.definitions.unquoted import Unquoted

NULLS = ("", "~", "null", "Null", "NULL")
CORE_TAG = "tag:yaml.org,2002:"
CORE_TAGS = [CORE_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map")]

DOCUMENT_START = re.compile(r"^(?:%YAML .*\n)?---(?=\s|\Z)", re.MULTILINE)
# The last three end a line for the parsers, but not in YAML 1.2 or in editors.
FORBIDDEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u2028\u2029]")
COMMENT = re.compile(r"#.*")
COLON = re.compile(r"\s*:")
GLUED_COMMENT = re.compile(r"[ \t]*#(?![\s#{]|\[\[|\Z)")


def documents_of(text: str) -> Iterator[tuple[int, str]]:
    """Each document with its first line. They are read apart, so a broken one hides no other."""
    start, line = 0, 1
    for match in DOCUMENT_START.finditer(text):
        if match.start():
            yield line, text[start : match.start()]
            line += text.count("\n", start, match.start())
            start = match.start()
    yield line, text[start:]


def read_yaml(text: str, first_line: int, values: int, characters: int) -> tuple[Tree, bool]:
    """The tree, as far as it could be read, and whether that was to the end."""
    tree = Tree(values, characters)
    try:
        _refuse_forbidden(text, first_line)
        try:
            YamlReader(text, first_line, tree).take(iter(CParser(text).get_event, None))
        except YAMLError:
            # The C parser is 20 times faster, but refuses some of YAML 1.2, such as {url: s3://a}.
            tree = Tree(values, characters)
            YamlReader(text, first_line, tree).take(_python_events(text, first_line))
    except Refused as refusal:
        if type(refusal) is not Refused:
            raise
        tree.faults.append((refusal.line, str(refusal)))
        return tree, False
    return tree, True


def _refuse_forbidden(text: str, first_line: int) -> None:
    if match := FORBIDDEN.search(text):
        line = first_line + text.count("\n", 0, match.start())
        raise Refused(line, yaml_advice.for_character(match.group()))


def _python_events(text: str, first_line: int) -> Iterator[Any]:
    try:
        yield from YAML(typ="safe", pure=True).parse(text)
    except MarkedYAMLError as error:
        line, message = yaml_advice.for_error(error, text)
        raise Refused(first_line + line, message) from None
    except (ValueError, OverflowError, AssertionError):
        # How the parser meets an escape beyond Unicode, or a %YAML version that it does not know.
        message = "this document has a \\U escape or a % directive that is not valid"
        raise Refused(first_line, message) from None


class YamlReader:
    def __init__(self, text: str, first_line: int, tree: Tree) -> None:
        self.text, self.first_line, self.tree = text, first_line, tree
        self.has_expressions = "#{" in text or "#[[" in text
        self.read_to = 0
        self.read_to_line = first_line
        self.in_braces: list[bool] = []

    def take(self, parsed: Iterable[Any]) -> None:
        for event in parsed:
            line = self.first_line + event.start_mark.line
            if getattr(event, "ctag", None) and event.tag not in CORE_TAGS:
                raise Refused(line, yaml_advice.for_start("!"))
            if isinstance(event, events.ScalarEvent):
                self.scalar(event, line)
            elif isinstance(event, events.CollectionStartEvent):
                mapping = isinstance(event, events.MappingStartEvent)
                self.tree.begin({} if mapping else [], line, event.anchor)
                self.in_braces.append(bool(event.flow_style))
            elif isinstance(event, events.CollectionEndEvent):
                self.tree.end()
                self.in_braces.pop()
            elif isinstance(event, events.AliasEvent):
                self.tree.alias(event.anchor, line)
        self.look_for_lost_expressions(len(self.text))

    def scalar(self, event: Any, line: int) -> None:
        start, end = event.start_mark.index, event.end_mark.index
        node = TreeNode(event.value, line)
        if not event.style and event.tag != CORE_TAG + "str":
            node.data = self.unquoted(event, line)
        if event.style in ("|", ">"):
            node.line, node.source = line + 1, self.text[start:end].partition("\n")[2]
        elif event.end_mark.line > event.start_mark.line:
            node.source = self.text[start:end]
        if event.value or event.style:
            self.look_for_lost_expressions(start)
            self.read_to, self.read_to_line = end, self.first_line + event.end_mark.line
        self.tree.scalar(node, event.anchor)

    def unquoted(self, event: Any, line: int) -> Unquoted | None:
        if self.tree.wants_key:
            if event.value.startswith("\xa0"):
                raise Refused(line, yaml_advice.NO_BREAK_SPACE)
            if self.in_braces[-1] and not COLON.match(self.text, event.end_mark.index):
                raise Refused(line, yaml_advice.NO_COLON_IN_BRACES)
            return Unquoted(event.value)
        if event.value == "" and event.anchor:
            raise Refused(line, yaml_advice.for_start("&"))
        if event.value == "" and self.in_braces:
            colon = COLON.match(self.text, self.read_to)
            if colon and GLUED_COMMENT.match(self.text, colon.end()):
                self.tree.faults.append((self.read_to_line, yaml_advice.LOST_VALUE))
        return None if event.value in NULLS else Unquoted(event.value)

    def look_for_lost_expressions(self, until: int) -> None:
        """Between two scalars, every # starts a comment."""
        if not self.has_expressions:
            return
        line, counted = self.read_to_line, self.read_to
        for comment in COMMENT.finditer(self.text, self.read_to, until):
            start = comment.start()
            if self.text.startswith(("#{", "#[["), start) and _is_in_a_value(self.text, start):
                line, counted = line + self.text.count("\n", counted, start), start
                self.tree.faults.append((line, yaml_advice.LOST_EXPRESSION))


def _is_in_a_value(text: str, comment: int) -> bool:
    """False for a line that is only a comment, unless it stands where a value would go on."""
    start = text.rfind("\n", 0, comment) + 1
    if text[start:comment].strip():
        return True
    above = text[text.rfind("\n", 0, max(0, start - 1)) + 1 : start].rstrip()
    deeper = comment - start > len(above) - len(above.lstrip(" -"))
    return bool(above) and (deeper or above.endswith((",", "[", "{")))
