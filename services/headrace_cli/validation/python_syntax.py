"""Finds a syntax error in Python, which may be written for a newer Python than this one."""

import re
import sys
import warnings
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from headrace.templates.quoting.holes import TooDeepError
from headrace.templates.quoting.python.reader import Reader, String

HERE = sys.version_info[:2]
# What each release added, as it looks on the line where an older one stops.
NEWER = {
    (3, 12): re.compile(r"(?:^|[:;])\s*type\s+\w+\s*[\[=]|\b(?:def|class)\s+\w+\s*\["),
    (3, 13): re.compile(r"\b(?:type|def|class)\s+\w+\s*\[[^\]]*(?:=|$)"),
    (3, 14): re.compile(r"""(?i:(?<![\w'"\\%])(?:t|rt|tr)['"])|^\s*except\b[^(:]*,(?!.*\bas\b)"""),
    (3, 15): re.compile(r"^\s*lazy\s+(?:import|from)\b|[\[({]\s*\*.*\bfor\b"),
}


class SyntaxFault(NamedTuple):
    line: int
    message: str
    doubt: str | None = None
    """Why it may be none."""


@lru_cache(maxsize=1024)
def python_fault(source: str) -> SyntaxFault | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<job>", "exec", dont_inherit=True)
    except SyntaxError as error:
        line = error.lineno or 1
        doubt = None
        if needed := newer_python(source, line, error.msg):
            doubt = "this line needs Python {}.{}, and the command runs on {}.{}".format(
                *needed, *HERE
            )
        # A line that it names is one of the draft's.
        return SyntaxFault(
            line, re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg), doubt
        )
    except (ValueError, RecursionError, MemoryError):  # too deep for this Python to tell
        pass
    return None


def newer_python(source: str, line: int, message: str) -> tuple[int, int] | None:
    lines = source.split("\n")
    written = "".join(lines[line - 1 : line])[:1000]
    for release, form in NEWER.items():
        if release > HERE and form.search(written):
            return release
    if HERE < (3, 15) and "unpacking cannot be used in" in message:
        return (3, 15)
    if HERE >= (3, 12):
        return None
    reader = FreeFStrings(source)
    with suppress(TooDeepError):
        reader.code(depth=0)
    # An unclosed bracket or quote that it seems to have is reported further down, or further up.
    is_misread = "f-string" in message or "never closed" in message or "unterminated" in message
    lines_of = (
        (source.count("\n", 0, a) + 1, source.count("\n", 0, b) + 1) for a, b in reader.found[:100]
    )
    return (
        (3, 12) if any(a <= line <= b or (is_misread and a <= line) for a, b in lines_of) else None
    )


class FreeFStrings(Reader):
    """Finds the f-strings that have their own quote, a backslash or a comment between braces."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.found: list[tuple[int, int]] = []
        self._fields: list[list[str]] = []

    def code(self, depth: int) -> str:
        start = self.at
        closer = super().code(depth)
        if depth:
            self._fields[-1].append(self.text[start : self.at])
        return closer

    def string(self, string: String, depth: int) -> None:
        self._fields.append([])
        super().string(string, depth)
        fields = "".join(self._fields.pop())
        signs = (string.quote, "\\", "#", *(["\n"] if len(string.quote) == 1 else []))
        if string.closed and any(sign in fields for sign in signs):
            self.found.append((string.start, self.at))
