"""Matches paths against the patterns of a `.gitignore` file, by git's rules."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

# pathspec also matches all that lies below a match, but git asks of each level by itself. With a
# last part that no path has, a pattern matches only the level that it is asked about.
END = "/\0"


class Rule(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    only_folders: bool


class Patterns:
    def __init__(self, lines: Iterable[str]) -> None:
        self._rules = [rule for line in lines if (rule := rule_of(line))][::-1]

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Whether the last pattern that matches ignores it. None if none matches."""
        path = as_bytes(path) + END
        for regex, ignores, only_folders in self._rules:
            if (is_folder or not only_folders) and regex.match(path):
                return ignores
        return None


def as_bytes(text: str) -> str:
    """A character for each byte, since that is what git's `?` and `[…]` stand for."""
    return os.fsencode(text).decode("latin-1")


def rule_of(line: str) -> Rule | None:
    text = re.sub(r"(?<![\\ ]) +$|(?<=\\ ) +$", "", as_bytes(line))
    pattern = text.removeprefix("!").removesuffix("/")
    if not pattern.strip(" ") or text.startswith("#"):
        return None
    pattern = f"/{pattern.removeprefix('/')}" if "/" in pattern else f"**/{pattern}"
    pattern += "/*" * pattern.endswith("/**")
    with suppress(ValueError, re.error):  # git passes over a pattern that it cannot read
        if regex := GitIgnoreSpecPattern.pattern_to_regex(pattern + END)[0]:
            return Rule(re.compile(regex, re.DOTALL), not text.startswith("!"), text.endswith("/"))
    return None
