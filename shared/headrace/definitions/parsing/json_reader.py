"""Reads JSON into a tree with lines, which the json module does not keep."""

import json
import re
from collections.abc import Iterator
from itertools import count, repeat

from headrace.definitions.parsing.tree import Refused, Tree, TreeNode
from headrace.definitions.unquoted import Unquoted

TOKEN = re.compile(r'"(?:[^"\\]++|\\.|(?!))*+"|[{}\[\]\n]|[^\s{}\[\],:"]+')
LINES = "#lines "
"""Starts JSON that was made from another file. The line there of each of its lines follows."""
SPANNING = "+"
"""Follows the line of a text whose further lines are on the next ones."""


def json_fault(text: str) -> Refused | None:
    """Why the text is not JSON, if it is not."""
    try:
        # Only the syntax matters here, so nothing is kept.
        json.loads(text, parse_int=len, parse_float=len, object_pairs_hook=len)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        if error.msg == "Extra data":
            cause = "more follows the first value. Put several definitions in one array"
        elif text.startswith(("//", "/*"), error.pos):
            cause = "JSON has no comments"
        return Refused(error.lineno, f"this is not valid JSON at column {error.colno}: {cause}")
    except RecursionError:
        pass  # Reading it names the limit on nesting, and the line.
    return None


def read_json(text: str, tree: Tree, lines: str | None = None) -> None:
    places = zip(count(1), repeat(False)) if lines is None else _places(lines)
    line, spans = next(places)
    for match in TOKEN.finditer(text):
        token = match.group()
        if token == "\n":
            line, spans = next(places)
        elif token[0] == '"':
            data = json.loads(token) if "\\" in token else token[1:-1]
            tree.scalar(TreeNode(data, line, source=data if spans else None))
        elif token in "{[":
            tree.begin({} if token == "{" else [], line)
        elif token in "}]":
            tree.end()
        elif token in ("NaN", "Infinity", "-Infinity"):
            raise Refused(line, f"{token} is not a JSON value. Put it in quotes, or write null")
        else:
            tree.scalar(TreeNode(None if token == "null" else Unquoted(token), line))


def _places(lines: str) -> Iterator[tuple[int, bool]]:
    for found in re.finditer(rf"([0-9]{{1,9}})({re.escape(SPANNING)})?", lines):
        yield int(found[1]), bool(found[2])
    yield from repeat((1, False))
