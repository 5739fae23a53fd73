"""Splits a name such as `sales."Order Lines"` into its schema and table."""

import re
from typing import NamedTuple

QUOTED = r'"(?:[^"\0]|""|(?!))++"|`(?:[^`\0]|``|(?!))++`|\[[^\]\0]++\]'
PART = re.compile(rf'\s*+(?:({QUOTED})\s*+|([^."`\[\];()\0]++))')
MOST_PARTS = 3


class Part(NamedTuple):
    name: str
    quoted: bool


def parts_of(table: str, most: int = MOST_PARTS) -> list[Part]:
    """Raises ValueError, whose text follows the name."""
    parts: list[Part] = []
    at = 0
    while len(parts) < most and (match := PART.match(table, at)):
        if quoted := match[1]:
            parts.append(Part(quoted[1:-1].replace(quoted[-1] * 2, quoted[-1]), quoted=True))
        else:
            parts.append(Part(match[2].strip(), quoted=False))
        if match.end() == len(table):
            return parts
        if table[match.end()] != ".":
            break
        at = match.end() + 1
    raise ValueError('is not a name such as orders, sales.orders or sales."Order Lines"')
