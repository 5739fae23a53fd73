"""Splits Postgres's SQL into words, strings and comments.

It reads as the server does with `standard_conforming_strings` on. NUL, which no SQL may hold,
counts as a letter, so that a template can be read with one in the place of each reference.
"""

import re
from collections.abc import Iterator

from headrace.sqltext.tokens import SPACE, Kind, Token, comment_end

# Every character beyond ASCII is a letter to Postgres. Listing the others compiles far faster.
LETTER = r"[^\x01-@\[-^`{-\x7f]"
# Two strings with a line break between them are one, and the first one's prefix holds for both.
GAP = r"[ \t\f]*+(?:--[^\n\r\x00]*+)?[\n\r](?:[ \t\n\r\f\v]|--[^\n\r\x00]*+[\n\r]|(?!))*+"
PLAIN = r"'(?:[^']++|''|(?!))*+'"
ESCAPED = r"'(?:[^'\\]++|\\.|''|(?!))*+'"
NAME = r'"(?:[^"]++|""|(?!))*+"'
WORD = rf"{LETTER}(?:{LETTER}|[0-9$]|(?!))*+"
E_STRING = rf"[eE]{ESCAPED}(?:{GAP}{ESCAPED}|(?!))*+"
RUN = rf"""(?:[\x01-!\#%&(-,.0-:<-@\[-^`{{-\x7f]++ | {E_STRING} | (?![eE]'){WORD}
    | {PLAIN} | {NAME} | -(?!-) | /(?!\*)|(?!))++"""
ONE = rf"""
      (?P<comment>--[^\n\r]*+|/\*)
    | (?P<escape_string>{E_STRING})
    | (?P<unicode_string>[uU]&{PLAIN}(?:{GAP}{PLAIN}|(?!))*+)
    | (?P<string>[nNbBxX]?{PLAIN}(?:{GAP}{PLAIN}|(?!))*+)
    | (?P<unicode_name>[uU]&{NAME})
    | (?P<quoted_name>{NAME})
    | (?P<dollar_string>\$(?:(?!\x00){LETTER}(?:(?!\x00){LETTER}|[0-9]|(?!))*+)?\$)
    | (?P<unclosed>[eE]?'|")
    | (?P<word>[0-9]*+(?![eE]'){WORD}|[0-9]++)
    | (?P<sign>.)
"""
FINE = re.compile(rf"[{SPACE}]*+(?:{ONE})", re.VERBOSE | re.DOTALL)
COARSE = re.compile(rf"[{SPACE}]*+(?:(?P<run>{RUN})|{ONE})", re.VERBOSE | re.DOTALL)
STRING_PART = re.compile(rf"({PLAIN})(?:{GAP})?")


def tokens(sql: str, at: int = 0, grain: re.Pattern[str] = FINE) -> Iterator[Token]:
    while match := grain.match(sql, at):
        kind = Kind(match.lastgroup)
        start, end = match.span(match.lastgroup or 0)
        if kind is Kind.DOLLAR_STRING:
            tag = sql[start:end]
            closer = sql.find(tag, end)
            end = closer + len(tag) if closer >= 0 else -1
        elif kind is Kind.COMMENT and sql[start] == "/":
            end = comment_end(sql, start)
        if end < 0 or kind is Kind.UNCLOSED:
            kind, end = Kind.UNCLOSED, len(sql)
        yield Token(kind, sql[start:end], start)
        at = end


def dollar_tag(token: Token) -> str:
    return token.text[: token.text.index("$", 1) + 1]


def content(token: Token) -> str:
    """The text that a plain or dollar-quoted string stands for."""
    if token.kind is Kind.DOLLAR_STRING:
        width = len(dollar_tag(token))
        return token.text[width:-width]
    return "".join(part[1:-1].replace("''", "'") for part in STRING_PART.findall(token.text))
