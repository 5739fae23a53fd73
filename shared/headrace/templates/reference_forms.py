"""How each form of reference is spelt, and where it ends."""

import re

from headrace.definitions.kinds.workspace import VariableFormat
from headrace.definitions.name_characters import LETTERS

PREFIXES = ("dlf.", "qing.", "jobs.", "secret.")
OBJECTS = ("Job", "Env", "Event", "Loop", "Page", "Response", "DateUtil", "JSONUtil", "StringUtil")
PAGE_KEYS = ("number", "offset", "cursor", "watermark")
"""Before any other key, `Page` is a name like any other, such as a parameter's."""

NAME = rf"[{LETTERS}.-]++"
COUNT = r"[0-9]++(?:\*[0-9]++|(?!))*+"
SEPARATOR = r"[-/:._ ]"
DAY_FIELD = r"(?>yyyy|yy|mm|dd)"
BUSINESS_DATE = rf"({DAY_FIELD}(?:{SEPARATOR}?{DAY_FIELD}|(?!))*+)([-+]{COUNT})?"
# DataArts writes a string of one double quote as "\\"".
QUOTE_IDIOM = r'"\\""'
STRING = rf"""{re.escape(QUOTE_IDIOM)}|"(?:[^"\\]|\\[\s\S]|(?!))*+"|'(?:[^'\\]|\\[\s\S]|(?!))*+'"""

PLAN_TIME = re.compile(r"\$\[(?i:yy|mm|dd|hh|mi|ss|add_months\()[^\]\n$]*+\]?")
RUN_IDS = re.compile(rf"\$(?:job_id|instance_id)(?![{LETTERS}])")
_BRACED = re.compile(
    rf"\$\{{(?:\{{\s*+(?P<spaced>secret\.{NAME})\s*+\}}|(?P<name>{NAME}|{BUSINESS_DATE}))\}}"
)
# Bash's `${day:-x}` and its like. Spark has `${env:NAME}` and `${system:NAME}` of its own.
OPERATED = re.compile(
    rf"\$\{{(?!(?:env|system):[A-Za-z])[#! ]? *+(?P<name>{NAME})(?P<rest>[-\w :=+?/%#^,.@|!]*+\}})?"
)
DOLLAR_QUOTED = re.compile(rf"\$\$\{{(?P<name>{NAME})\}}\$\$")
_IN_EXPRESSION = re.compile(
    rf"""{STRING}|\$\{{\{{[^{{}}'"#]*+\}}\}}|\$\{{[^{{}}'"#]*+\}}|#\{{|#\[\[|[\[\]}}'"\\]"""
)
_CANNOT_GO_ON = ("#{", "#[[", "'", '"', "\\")


def braced(text: str, start: int, variable_format: VariableFormat) -> tuple[str, int] | None:
    """The name in the `${…}` at `start` and its end, unless that is plain text."""
    found = _BRACED.match(text, start)
    if found is None:
        return None
    name = found["spaced"] or found["name"]
    if variable_format == "${dlf.}" and not name.startswith(PREFIXES):
        return None
    return name, found.end()


def expression_end(text: str, start: int) -> tuple[int, bool]:
    """Where the `#{` or `#[[` at `start` ends, and whether a closer ends it.

    Giving up at the first thing that no expression holds keeps a scan of many openers linear.
    """
    opener, closer = ("#{", "}") if text.startswith("#{", start) else ("#[[", "]]")
    indexes = 0
    for found in _IN_EXPRESSION.finditer(text, start + len(opener)):
        token = found[0]
        if token == "[":
            indexes += 1
        elif token == "]" and indexes:
            indexes -= 1
        elif token in ("]", "}") and text.startswith(closer, found.start()):
            return found.start() + len(closer), True
        elif token in ("]", "}") or token in _CANNOT_GO_ON:
            return found.start(), False
    return len(text), False
