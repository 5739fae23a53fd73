"""Splits SQL into words, strings and comments, by a dialect's rules.

As for Postgres, which has a reader of its own, NUL counts as a letter.
"""

import re
from collections.abc import Iterator
from functools import cache

from headrace.sqltext.dialect import Dialect, closer_of
from headrace.sqltext.postgres_lexer import E_STRING, GAP, LETTER, PLAIN
from headrace.sqltext.tokens import COMMENT_MARK, SPACE, Kind, Token, comment_end

RUNNING_COMMENT = r"/\*M?![0-9]*+"
"""How the comments open whose text MySQL runs. They are read as code."""
Q_STRING = r"[nN]?[qQ]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|(?P<q>[^\s\[{(<]).*?(?P=q))'"
RAW_STRING = r"""[rR](?:'[^']*+'|"[^"]*+")"""
DOLLAR_QUOTE = rf"\$(?:(?!\x00){LETTER}(?:(?!\x00){LETTER}|[0-9]|(?!))*+)?\$"
DOLLAR_CODE = r"\$[A-Za-z]*+\$"
HINT_MARK = r"/\*\+|\*/"
COMMENT_MARK_BUT_HINT = re.compile(r"/\*(?!\+)|\*/")


def tokens(sql: str, dialect: Dialect, at: int = 0) -> Iterator[Token]:
    pattern = pattern_for(dialect)
    marks = COMMENT_MARK_BUT_HINT if dialect.hints else COMMENT_MARK
    while match := pattern.match(sql, at):
        group = str(match.lastgroup)
        kind, (start, end) = Kind(group.rstrip("_")), match.span(group)
        if kind is Kind.DOLLAR_STRING and sql[start] == "$":
            end = end_of(sql, match[group], end)
        elif match[group] == "/*":
            nested = dialect.nested_comments
            end = comment_end(sql, start, marks) if nested else end_of(sql, "*/", end)
        if end < 0 or kind is Kind.UNCLOSED:
            kind, end = Kind.UNCLOSED, len(sql)
        yield Token(kind, sql[start:end], start)
        at = end


def end_of(sql: str, closer: str, start: int) -> int:
    found = sql.find(closer, start)
    return found + len(closer) if found >= 0 else -1


@cache
def pattern_for(dialect: Dialect) -> re.Pattern[str]:
    def quoted(opener: str) -> str:
        first, last = re.escape(opener), re.escape(closer_of(opener))
        if opener in dialect.escaping_quotes:
            return rf"{first}(?:[^{last}\\]++|\\.|{last}{last}|(?!))*+{last}"
        return rf"{first}(?:[^{last}]++|{last}{last}|(?!))*+{last}"

    strings = "|".join(map(quoted, dialect.string_quotes))
    prefixed = "[eE]'|" * dialect.e_strings + "[nN]?[qQ]'|" * dialect.q_strings
    choices = {
        "sign_": any_of(RUNNING_COMMENT * dialect.running_comments, HINT_MARK * dialect.hints),
        "comment": rf"{dialect.line_comment}|/\*",
        "escape_string": E_STRING * dialect.e_strings,
        "dollar_string": any_of(
            Q_STRING * dialect.q_strings,
            RAW_STRING * dialect.raw_strings,
            DOLLAR_QUOTE * dialect.dollar_quotes,
            DOLLAR_CODE * dialect.dollar_code,
        ),
        "string": rf"{PLAIN}(?:{GAP}{PLAIN}|(?!))*+" if dialect.e_strings else strings,
        "quoted_name": "|".join(map(quoted, dialect.name_quotes)),
        "unclosed": f"{prefixed}[{re.escape(dialect.string_quotes + dialect.name_quotes)}]",
        "word": dialect.word or rf"(?:{LETTER}|[0-9])(?:{LETTER}|[0-9$]|(?!))*+",
        "sign": ".",
    }
    either = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in choices.items() if pattern)
    return re.compile(rf"[{SPACE}]*+(?:{either})", re.DOTALL)


def any_of(*patterns: str) -> str:
    return "|".join(filter(None, patterns))


def content(token: Token) -> str:
    """The text within `$tag$…$tag$`, Oracle's `q'[…]'` or Spark's `r'…'`."""
    if token.text[0] in "rR":
        return token.text[2:-1]
    if token.text[0] != "$":
        return token.text[token.text.index("'") + 2 : -2]
    width = token.text.index("$", 1) + 1
    return token.text[width:-width]
