"""Finds lines of code that YAML has joined, though they were misspelt to stay apart.

Outside a `|` block it turns a line break into a space. The code often still runs, and does
something else: a `-- comment` swallows the `where` below it.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from headrace.checks.findings import Finding
from headrace.definitions.fields import Language
from headrace.definitions.parsing.documents import Document
from headrace.definitions.parsing.tree import TreeNode
from headrace.definitions.problems import Path
from headrace.definitions.unquoted import Unquoted

QUOTES = re.compile(r"""'[^']*+'|"[^"]*+\"""")
HASH = re.compile(r"(?<!\S)#(?![{\[])")
COMMENTS = {
    Language.SQL: re.compile("--"),
    Language.BASH: HASH,
    Language.PYTHON: HASH,
    Language.PRQL: HASH,
}
CLAUSE = re.compile(r"(?i:where|and|or|from|join|set|group|order|limit|union)\b")
GOES_ON = re.compile(r"(?:[;&|({]|\b(?:then|else|do))\n|\n(?:[-&|<>]|\w+://)")
# These take the next line as arguments, and succeed.
SWALLOWS = re.compile(
    r"set [-+][^\n;&|]*\n(?!\w+\Z)|export \w+=\S*\n(?!\w+=)"
    r"|echo [^\n;&|]*\n(?:\./|(?:echo|bash|sh|python3?|psql|curl|cd|rm|cp|mv|mkdir) )"
)
# A program that writes YAML wraps long lines, and then the space is what it means.
NEVER_WRAPPED = 50


def joined_lines(
    document: Document, path: Path, language: Language, subject: str
) -> Iterator[Finding]:
    node = _node_at(document.node, path) if language in COMMENTS else None
    if node is None or not node.source or not isinstance(node.data, str):
        return
    offset, source = 0, node.source[1:-1] if node.source[0] in "'\"" else node.source
    for line, following in pairwise(each.strip() for each in source.split("\n")):
        start = node.data.find(line, offset, offset + len(line) + 200) if line else -1
        offset = start + len(line) if start >= 0 else offset + len(line)
        is_joined = start >= 0 and following and node.data.startswith(f" {following[0]}", offset)
        if is_joined and (
            effect := _effect_of_joining(line, following, language, isinstance(node.data, Unquoted))
        ):
            message = f"in {subject}, YAML joins this line and the next, {effect}"
            advice = "To keep its lines, start the text with | and indent it below"
            yield Finding(path, message, start, advice=advice)
            return


def _effect_of_joining(line: str, following: str, language: Language, is_plain: bool) -> str | None:
    is_typed = len(line) + len(following.split()[0]) < NEVER_WRAPPED
    has_comment = COMMENTS[language].search(QUOTES.sub("", line))
    is_code = not COMMENTS[language].match(following)
    if has_comment and is_code and (is_typed or CLAUSE.match(following)):
        return "which so becomes part of the comment"
    if language is Language.BASH and line.endswith("\\"):
        return "so the backslash escapes a space"
    both = f"{line}\n{following}"
    if language is Language.BASH and is_typed and (is_plain or SWALLOWS.match(both)):
        return None if GOES_ON.search(both) else "so they become one command"
    return None


def _node_at(node: TreeNode | None, path: Path) -> TreeNode | None:
    for step in path:
        node = node.children[step][1] if node and node.children and step in node.children else None
    return node
