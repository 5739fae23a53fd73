"""Finds where each statement of a script ends, in the dialects besides Postgres."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from headrace.sqltext.dialect import Dialect
from headrace.sqltext.lexer import tokens
from headrace.sqltext.routine_bodies import Blocks
from headrace.sqltext.tokens import Kind, Token

DELIMITER = re.compile(r"""DELIMITER[ \t]+(['"`]?)(\S+)\1(?!\S)[^\n]*""", re.IGNORECASE)
GO = re.compile(r"GO(?:[ \t]+([0-9]{1,4}))?[ \t;]*(?:--[^\n]*)?\r?$", re.IGNORECASE | re.MULTILINE)
SLASH = re.compile(r"/[ \t]*\r?$", re.MULTILINE)
PLSQL = re.compile(
    r"(?:DECLARE|BEGIN|< <|WITH (?:FUNCTION|PROCEDURE)|CREATE (?:OR REPLACE )?(?:\w*EDITIONABLE )?"
    r"(?:PROCEDURE|FUNCTION|PACKAGE|TRIGGER|TYPE|LIBRARY)) "
)
OPENING_WORDS = 20

Piece = list[Token]
"""The tokens of one statement, without comments."""


def pieces(sql: str, dialect: Dialect) -> Iterator[Piece]:
    if dialect.has_batches:
        return batches(sql, dialect)
    return up_to_slashes(sql, dialect) if dialect.separator == "/" else statements(sql, dialect)


def code(sql: str, dialect: Dialect, at: int = 0) -> Iterator[Token]:
    return (token for token in tokens(sql, dialect, at) if token.kind is not Kind.COMMENT)


def word_of(token: Token) -> str:
    return token.text if token.kind is Kind.SIGN else token.keyword or "?"


def outline(piece: Sequence[Token]) -> str:
    """Its words and signs, each with a space after it."""
    return "".join(f"{word_of(token)} " for token in piece if not token.text.startswith("/*"))


def opening(sql: str, dialect: Dialect, at: int) -> str:
    first = list(islice(code(sql, dialect, at), OPENING_WORDS))
    return outline(first).partition("; ")[0]


def alone_on_its_line(sql: str, token: Token, line: re.Pattern[str]) -> re.Match[str] | None:
    match = line.match(sql, token.start)
    if match and not sql[sql.rfind("\n", 0, token.start) + 1 : token.start].strip():
        return match
    return None


def statements(sql: str, dialect: Dialect) -> Iterator[Piece]:
    at, delimiter = 0, ";"
    while first := next(code(sql, dialect, at), None):
        if dialect.delimiter_command and (command := DELIMITER.match(sql, first.start)):
            at, delimiter = command.end(), command[2]
            continue
        if delimiter == ";":
            piece, at = up_to_semicolon(sql, dialect, first.start)
        else:
            piece, at = up_to(delimiter, sql, dialect, first.start)
        yield piece


def up_to_semicolon(sql: str, dialect: Dialect, at: int) -> tuple[Piece, int]:
    holders = dialect.holds_statements
    nests = holders and re.match(holders, opening(sql, dialect, at))
    blocks = Blocks() if nests else None
    piece: Piece = []
    for token in code(sql, dialect, at):
        if blocks and piece:
            blocks.read(word_of(piece[-1]), word_of(token))
        if token.text == ";" and not (blocks and blocks.is_open()):
            return piece, token.end
        piece.append(token)
    return piece, len(sql)


def up_to(delimiter: str, sql: str, dialect: Dialect, at: int) -> tuple[Piece, int]:
    piece: Piece = []
    for token in code(sql, dialect, at):
        # It may be the end of a word, as in END$$.
        reach = token.end + len(delimiter) - 1
        bare = token.kind in (Kind.WORD, Kind.SIGN)
        if bare and (found := sql.find(delimiter, token.start, reach)) >= 0:
            rest = [token._replace(text=sql[token.start : found])] if found > token.start else []
            return without_semicolon(piece + rest), found + len(delimiter)
        piece.append(token)
    return without_semicolon(piece), len(sql)


def without_semicolon(piece: Piece) -> Piece:
    return piece[:-1] if piece and piece[-1].text == ";" else piece


def batches(sql: str, dialect: Dialect) -> Iterator[Piece]:
    """Only GO cuts T-SQL: variables last as long as their batch."""
    piece: Piece = []
    after = 0
    for token in code(sql, dialect):
        if token.start < after:
            continue
        if token.keyword == "GO" and (go := alone_on_its_line(sql, token, GO)):
            yield from [piece] * int(go[1] or 1)
            piece, after = [], go.end()
        elif piece or token.text != ";":
            piece.append(token)
    yield piece


def up_to_slashes(sql: str, dialect: Dialect) -> Iterator[Piece]:
    """PL/SQL keeps its semicolons, and runs to a line that holds only a slash."""
    piece: Piece = []
    block = False
    for token in code(sql, dialect):
        if not piece:
            block = PLSQL.match(opening(sql, dialect, token.start)) is not None
        slash = token.text == "/" and alone_on_its_line(sql, token, SLASH)
        if slash or (token.text == ";" and not block):
            yield piece
            piece = []
        else:
            piece.append(token)
    yield piece
