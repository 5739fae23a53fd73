"""A script, and its shape: the same with its literals blanked, which its runs have in common."""

import hashlib
from functools import cached_property

from headrace.sqltext import lexer, postgres_lexer
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.tokens import Kind

BLANK = "7654321"
"""No script is likely to have it, so a name that is made from it differs from the real one."""
LONGEST_SHORT = 8 * 1024
STRINGS = (Kind.STRING, Kind.ESCAPE_STRING)
# In these statements a literal is likely to be a name, a path or more SQL.
MEANING_THEIR_LITERALS = ("SET", "USE", "EXEC", "EXECUTE", "COPY", "ATTACH", "LOAD", "DO")


class SqlText:
    """Caches hold only its digests, since it may have secrets."""

    def __init__(self, sql: str, dialect: Dialect) -> None:
        self.sql, self._dialect = sql, dialect
        self.digest = digest_of(sql)

    @property
    def is_short(self) -> bool:
        """Its shape may then be worked out on the event loop."""
        return len(self.sql) <= LONGEST_SHORT

    @cached_property
    def shape(self) -> str:
        sql, dialect = self.sql, self._dialect
        found = (
            postgres_lexer.tokens(sql) if dialect.postgres_syntax else lexer.tokens(sql, dialect)
        )
        parts, at, first = [], 0, ""
        for token in found:
            first = "" if token.text == ";" else first or token.keyword
            if first in MEANING_THEIR_LITERALS:
                continue
            if token.kind in STRINGS:
                blank = f"'{BLANK}'" + "\n" * token.text.count("\n")
            elif token.kind is Kind.WORD and token.text.isdecimal():
                blank = BLANK
            else:
                continue
            parts += [sql[at : token.start], blank]
            at = token.end
        return "".join([*parts, sql[at:]])

    @cached_property
    def shape_digest(self) -> bytes:
        """It never equals a `digest`."""
        return b"shape" + digest_of(self.shape)


def digest_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
