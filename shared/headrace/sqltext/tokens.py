"""The tokens of SQL, in any dialect."""

import re
from enum import Enum
from typing import NamedTuple

SPACE = " \t\n\r\f\v"
COMMENT_MARK = re.compile(r"/\*|\*/")


class Kind(Enum):
    COMMENT = "comment"
    WORD = "word"
    SIGN = "sign"
    STRING = "string"
    ESCAPE_STRING = "escape_string"
    UNICODE_STRING = "unicode_string"
    DOLLAR_STRING = "dollar_string"
    QUOTED_NAME = "quoted_name"
    UNICODE_NAME = "unicode_name"
    UNCLOSED = "unclosed"
    """A quote or comment that runs to the end of the text."""
    RUN = "run"
    """Many tokens, passed over in one step: none is a `;`, a comment or a dollar quote."""


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.kind is Kind.WORD else ""


def comment_end(sql: str, start: int, marks: re.Pattern[str] = COMMENT_MARK) -> int:
    """Of one that may hold others; -1 if it has none."""
    depth = 0
    for mark in marks.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return -1
