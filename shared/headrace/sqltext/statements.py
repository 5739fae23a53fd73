"""Splits a SQL script into statements."""

import re
from dataclasses import dataclass

from headrace.sqltext import separators
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import POSTGRES
from headrace.sqltext.postgres_lexer import COARSE, FINE, RUN, tokens
from headrace.sqltext.postgres_transaction_rules import (
    FIRST_WORDS,
    controls_a_transaction,
    refused_in_a_block,
)
from headrace.sqltext.tokens import SPACE, Kind, Token

# Most statements hold no comment or dollar quote, and are passed over in one step.
SIMPLE = re.compile(
    rf"[{SPACE}]*+(?=(?P<first>[A-Za-z]++))(?P<text>{RUN})(?:;|\Z)", re.VERBOSE | re.DOTALL
)
OPENER = re.compile(r"""/\*|[eEqQ]?'|["`\[]|\$[^$]*\$""")


class UnclosedError(ValueError):
    """A quote or comment never ends, so the script cannot be cut into statements."""

    def __init__(self, opener: str, line: int) -> None:
        what = "comment" if opener == "/*" else "quote"
        super().__init__(f"line {line}: the {what} that opens with {opener} is never closed")
        self.line = line


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    """Without its `;`, and without the comments around it."""
    line: int
    outside_transaction: bool = False
    """It is refused in a transaction, as `VACUUM` is, or commits one, as DDL does on MySQL."""
    controls_transaction: bool = False
    """It begins or ends a transaction."""


def split(sql: str, dialect: Dialect = POSTGRES) -> list[Statement]:
    sql = sql.removeprefix("\ufeff")
    if dialect.postgres_syntax:
        return split_postgres(sql)
    statements = []
    line, counted = 1, 0
    for piece in filter(None, separators.pieces(sql, dialect)):
        check_closed(piece[-1], sql)
        start, outline = piece[0].start, separators.outline(piece)
        line, counted = line + sql.count("\n", counted, start), start
        outside = matches(outline, dialect.commits_first, dialect.refused_in_transaction)
        controls = matches(outline, dialect.controls_transaction)
        statements.append(Statement(sql[start : piece[-1].end], line, outside, controls))
    return statements


def matches(outline: str, *patterns: str) -> bool:
    return any(re.match(pattern, outline) for pattern in patterns if pattern)


def check_closed(token: Token, sql: str) -> None:
    if token.kind is Kind.UNCLOSED:
        raise UnclosedError(OPENER.findall(token.text)[0], sql.count("\n", 0, token.start) + 1)


def split_postgres(sql: str) -> list[Statement]:
    statements = []
    at, line, counted = 0, 1, 0
    while at < len(sql):
        simple = SIMPLE.match(sql, at)
        if simple and simple["first"].upper() not in FIRST_WORDS:
            start, at = simple.start("text"), simple.end()
            text, flags = simple["text"].rstrip(SPACE), (False, False)
        else:
            found, at = read_statement(sql, at)
            code = [token for token in found if token.kind is not Kind.COMMENT]
            if not code:
                continue
            start = found[0].start
            text = sql[start : code[-1].end].rstrip(SPACE)
            flags = refused_in_a_block(code), controls_a_transaction(code)
        line, counted = line + sql.count("\n", counted, start), start
        statements.append(Statement(text, line, *flags))
    return statements


def read_statement(sql: str, at: int) -> tuple[list[Token], int]:
    """The tokens up to the next `;` that ends a statement, and where the next one may start."""
    found: list[Token] = []
    nesting = Nesting()
    words = (token.keyword for token in tokens(sql, at) if token.kind is not Kind.COMMENT)
    for token in tokens(sql, at, FINE if next(words, "") in FIRST_WORDS else COARSE):
        check_closed(token, sql)
        if token.text == ";" and not nesting.is_open():
            return found, token.end
        if token.kind is not Kind.COMMENT:
            nesting.read(token.keyword or token.text)
            found.append(token)
        elif token.text.startswith("/*+"):  # a hint for the planner belongs to its statement
            found.append(token)
    return found, len(sql)


@dataclass(slots=True)
class Nesting:
    """Only `CREATE` holds statements: a rule in parentheses, a routine in `BEGIN ATOMIC … END`."""

    first: str = ""
    previous: str = ""
    parentheses: int = 0
    atomic: bool = False

    def is_open(self) -> bool:
        return self.first == "CREATE" and (self.parentheses > 0 or self.atomic)

    def read(self, word: str) -> None:
        self.first = self.first or word
        self.parentheses += (word == "(") - (word == ")")
        if (self.previous, word) == ("BEGIN", "ATOMIC") and not self.parentheses:
            self.atomic, word = True, ";"
        elif (self.previous, word) == (";", "END"):  # the END of a CASE never follows a `;`
            self.atomic = False
        self.previous = word
