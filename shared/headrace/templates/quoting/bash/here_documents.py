"""Where does a here-document end, and how can a quoted one be made to take a variable?"""

import re
from dataclasses import dataclass

from headrace.templates.quoting.holes import Edit

LINE = re.compile(r"([^\n]*)\n?")
CONTINUED_LINE = re.compile(r"((?:[^\n\\]|\\.?|(?!))*+)\n?", re.DOTALL)
NEEDS_NO_QUOTES = re.compile(r"[\w!%+,./:=@^-]+")
ACTIVE = re.compile(r"[\\$`]")


@dataclass(frozen=True, slots=True)
class Document:
    delimiter: str
    quoted: bool
    strips_tabs: bool
    span: tuple[int, int]
    """Where the delimiter stands after `<<`."""

    def body_end(self, text: str, start: int, *, in_substitution: bool) -> tuple[int, int]:
        """Where the body ends, and where the script goes on."""
        for match in (LINE if self.quoted else CONTINUED_LINE).finditer(text, start):
            line = match[1].replace("\\\n", "")
            if self.strips_tabs:
                line = line.lstrip("\t")
            if line == self.delimiter:
                return match.span()
            rest = line.removeprefix(self.delimiter)
            if in_substitution and rest != line and ")" in rest:
                return match.start(), match.end(1) - len(rest)
        return len(text), len(text)

    def unquoted(self, text: str, start: int, end: int) -> list[Edit]:
        """The same document without quotes, or nothing if its delimiter needs them."""
        if not NEEDS_NO_QUOTES.fullmatch(self.delimiter):
            return []
        body = ACTIVE.sub(r"\\\g<0>", text[start:end])
        return [Edit(*self.span, f" {self.delimiter}"), Edit(start, end, body)]
