"""Reads a statement word by word, for the many forms that sqlglot does not parse."""

from collections.abc import Iterator
from typing import Self

from headrace.sqltext import lexer, postgres_lexer
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.table_names import Part
from headrace.sqltext.tokens import Kind, Token

STRINGS = (Kind.STRING, Kind.ESCAPE_STRING, Kind.UNICODE_STRING, Kind.DOLLAR_STRING)
NOT_PARSED = "a statement that cannot be parsed"


class Unreadable(Exception):
    """Its text names what was met. It never quotes SQL, which may hold a secret."""


def keywords(text: str) -> frozenset[str]:
    return frozenset(text.split())


def code_of(sql: str, dialect: Dialect, at: int = 0) -> Iterator[Token]:
    is_postgres = dialect.postgres_syntax
    found = postgres_lexer.tokens(sql, at) if is_postgres else lexer.tokens(sql, dialect, at)
    return (token for token in found if token.kind is not Kind.COMMENT)


def without_marks(tokens: list[Token]) -> Iterator[Token]:
    """MySQL runs what is between `/*!` and `*/`."""
    is_within, closer = False, -1
    for at, token in enumerate(tokens):
        if token.kind is Kind.SIGN and token.text.startswith("/*"):
            is_within = True
        elif is_within and [each.text for each in tokens[at : at + 2]] == ["*", "/"]:
            is_within, closer = False, at + 1
        elif at != closer:
            yield token


class Words:
    """What is left of a statement. A phrase is its keywords and signs, with spaces between."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.words = [
            each.keyword or (each.text if each.kind is Kind.SIGN else "?") for each in tokens
        ]
        self.at = 0

    @classmethod
    def of(cls, sql: str, dialect: Dialect) -> Self:
        tokens = list(code_of(sql, dialect))
        return cls(list(without_marks(tokens)) if dialect.running_comments else tokens)

    @property
    def next(self) -> str:
        return self.words[self.at] if self.at < len(self.words) else ""

    @property
    def rest(self) -> list[str]:
        return self.words[self.at :]

    @property
    def text(self) -> str:
        """Without comments."""
        return self.text_with([token.text for token in self.tokens[self.at :]])

    def text_with(self, texts: list[str]) -> str:
        """With these in place of its tokens."""
        parts, end = [], -1
        for token, text in zip(self.tokens[self.at :], texts, strict=True):
            parts.append(text if token.start == end else f" {text}")
            end = token.end
        return "".join(parts).strip()

    def take(self, *phrases: str) -> str:
        """Passes the first of these that comes next, and returns it."""
        for phrase in phrases:
            words = phrase.split()
            if self.words[self.at : self.at + len(words)] == words:
                self.at += len(words)
                return phrase
        return ""

    def outermost(self) -> Iterator[int]:
        """The positions that are within no parentheses."""
        depth = 0
        for at in range(self.at, len(self.words)):
            if not depth:
                yield at
            depth += (self.words[at] == "(") - (self.words[at] == ")")

    def seek(self, *phrases: str) -> str:
        """Passes all up to the end of the first of these outside parentheses, if there is one."""
        start = self.at
        for at in self.outermost():
            self.at = at
            if phrase := self.take(*phrases):
                return phrase
        self.at = start
        return ""

    def copy(self, end: int | None = None) -> "Words":
        return Words(self.tokens[self.at : end])

    def without(self, start: int, end: int) -> "Words":
        return Words(self.tokens[:start] + self.tokens[end:])

    def group(self) -> "Words | None":
        """What is in the parentheses that come next."""
        if self.next != "(":
            return None
        outer = self.outermost()
        start, self.at = next(outer), next(outer, len(self.words))
        return Words(self.tokens[start + 1 : self.at - 1])

    def items(self) -> list["Words"]:
        """The rest, cut at its commas."""
        cuts = [at for at in self.outermost() if self.words[at] == ","]
        spans = zip([self.at - 1, *cuts], [*cuts, len(self.words)], strict=True)
        return [Words(self.tokens[start + 1 : end]) for start, end in spans if end > start + 1]

    def part(self) -> Part:
        token = self.tokens[self.at] if self.next else None
        if token is None or token.kind not in (Kind.WORD, Kind.QUOTED_NAME):
            raise Unreadable(NOT_PARSED)
        self.at += 1
        if token.kind is Kind.WORD:
            return Part(token.text, quoted=False)
        return Part(token.text[1:-1].replace(token.text[-1] * 2, token.text[-1]), quoted=True)

    def name(self) -> list[Part]:
        parts = [self.part()]
        while self.take("."):
            parts.append(Part("", quoted=False) if self.next == "." else self.part())
        goes_on = self.next in ("$", "{", "#", "@", "-")
        if goes_on or (parts[0].name.upper() == "IDENTIFIER" and self.next == "("):
            raise Unreadable("a table whose name is computed")
        return parts

    def string(self) -> str | None:
        self.at += self.rest[:2] == ["N", "?"]
        if not self.next or self.tokens[self.at].kind is not Kind.STRING:
            return None
        self.at += 1
        text = self.tokens[self.at - 1].text
        return text[1:-1].replace(text[-1] * 2, text[-1])
