"""Reads JSON into a tree with lines, which the json module does not keep."""

import json
import re

from headrace.definitions.parsing.tree import Refused, Tree, TreeNode
from headrace.definitions.unquoted import Unquoted

TOKEN = re.compile(r'"(?:[^"\\]++|\\.|(?!))*+"|[{}\[\]\n]|[^\s{}\[\],:"]+')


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


def read_json(text: str, tree: Tree) -> None:
    line = 1
    for match in TOKEN.finditer(text):
        token = match.group()
        if token == "\n":
            line += 1
        elif token[0] == '"':
            tree.scalar(TreeNode(json.loads(token) if "\\" in token else token[1:-1], line))
        elif token in "{[":
            tree.begin({} if token == "{" else [], line)
        elif token in "}]":
            tree.end()
        elif token in ("NaN", "Infinity", "-Infinity"):
            raise Refused(line, f"{token} is not a JSON value. Put it in quotes, or write null")
        else:
            tree.scalar(TreeNode(None if token == "null" else Unquoted(token), line))
