"""Finds where in users' files an object was built, down to the line of each argument."""

import ast
import linecache
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

LIBRARIES = (f"{Path(ast.__file__).parent}/", f"{Path(__file__).parents[1]}/", "<frozen ")

Span = tuple[int | None, ...]


class CallSite(NamedTuple):
    code: CodeType
    instruction: int

    @property
    def file(self) -> str:
        return self.code.co_filename


def call_sites(frame: FrameType) -> list[CallSite]:
    """The calls under way in users' code, the innermost first. If there is none, the frame's."""
    sites, outer = [CallSite(frame.f_code, frame.f_lasti)], frame.f_back
    while outer is not None:
        sites.append(CallSite(outer.f_code, outer.f_lasti))
        outer = outer.f_back
    return [site for site in sites if is_users(site.file)] or sites[:1]


def is_users(file: str) -> bool:
    """It is not Python's, Headrace's or an installed package's."""
    return not (
        file.startswith(LIBRARIES) or "/site-packages/" in file or "/dist-packages/" in file
    )


class Sources:
    """Reads each file, and the positions in each function, once."""

    def __init__(self) -> None:
        self._spans: dict[int, list[Span]] = {}
        self._calls: dict[str, dict[Span, ast.Call]] = {}

    def line(self, site: CallSite) -> int:
        return self._span(site)[0] or site.code.co_firstlineno

    def arguments(self, site: CallSite) -> dict[str, ast.keyword]:
        """Those that it gives by name, if its source is at hand."""
        if site.file not in self._calls:
            self._calls[site.file] = calls_in(site.file)
        call = self._calls[site.file].get(self._span(site)[1::2])
        return {each.arg: each for each in call.keywords if each.arg} if call else {}

    def _span(self, site: CallSite) -> Span:
        if id(site.code) not in self._spans:  # hashing it would take as long as the function is
            self._spans[id(site.code)] = list(site.code.co_positions())
        return self._spans[id(site.code)][site.instruction // 2]


def calls_in(file: str) -> dict[Span, ast.Call]:
    """By the line and the column at which each ends."""
    linecache.checkcache(file)
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # it has been edited since it was run
        return {}
    return {(n.end_lineno, n.end_col_offset): n for n in ast.walk(tree) if isinstance(n, ast.Call)}


def first_line_of(text: str, written: ast.AST) -> int | None:
    """Where a text of several lines begins, if it is written line for line, also in `dedent`."""
    for node in ast.walk(written) if "\n" in text else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            first = (node.end_lineno or 0) - node.value.count("\n")
            if first >= node.lineno and node.value.split() == text.split():
                return first + blank_lines(node.value) - blank_lines(text)
    return None


def blank_lines(text: str) -> int:
    return text[: len(text) - len(text.lstrip())].count("\n")
