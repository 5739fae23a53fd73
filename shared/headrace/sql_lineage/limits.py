"""Bounds the work that a script can cause."""

import re
from functools import cache

from headrace.sql_lineage.words import code_of
from headrace.sqltext.dialect import Dialect

MOST_TOKENS = 50_000
MOST_STEPS = 2_000_000
LONG_LIST = 50
WORD = (
    r"(?i:NULL|TRUE|FALSE|DEFAULT|DATE|TIME|TIMESTAMP|CURRENT_\w++|NOW\(\)|[NEX](?=')"
    r"|_\w++(?=\ ?'))|::\w++|[0-9]\w*+"
)


def shortened(sql: str, dialect: Dialect) -> tuple[str, bool]:
    """With long lists of constants cut short, on the same lines; and whether that is all of it."""
    kept: list[str] = []
    at = count = passed = 0
    tokens = code_of(sql, dialect)
    while token := next(tokens, None):
        if (count := count + 1) > MOST_TOKENS:
            return "".join(kept) + sql[at : token.start], False
        if token.text != "," or token.start < passed:
            continue
        if found := constants(dialect).match(sql, token.start):
            if found[0].count(",") < LONG_LIST or not is_data(sql, token.start, found[0]):
                passed = found.end()
            else:
                kept += [sql[at : token.start], "\n" * found[0].count("\n")]
                at = found.end()
                tokens = code_of(sql, dialect, at)
    return "".join(kept) + sql[at:], True


def is_data(sql: str, at: int, items: str) -> bool:
    """Rows, or the list of an IN. In any other list, the position of each item matters."""
    is_rows = items[1:].lstrip().startswith("(")
    before = r"(?:VALUES|\),)\s*\(.*\)\s*" if is_rows else r"\bIN\s*\([^(),]*"
    return bool(re.search(rf"{before}\Z", sql[max(0, at - 4000) : at], re.IGNORECASE | re.DOTALL))


@cache
def constants(dialect: Dialect) -> re.Pattern[str]:
    string = (
        r"'(?:[^'\\]++|\\.|(?!))*+'" if "'" in dialect.escaping_quotes else r"(?<![eEqQ])'[^']*+'"
    )
    value = rf"(?:{string}|{WORD}|[\s.+]++|-(?!-)|(?!))++"
    row = rf"\s*+\((?:{value}|,|(?!))*+\)"
    return re.compile(rf"(?:,{row}|(?!))++|(?:,{value}(?=[,)])|(?!))++", re.DOTALL)
