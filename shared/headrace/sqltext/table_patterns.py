"""Patterns for tables, such as `sales.*` and `!sales.tmp_*`, and the names that they match."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

from headrace.sqltext.table_names import Part, parts_of

WORD = re.compile(r"\w+")
NO_PATTERN = 'is not a pattern such as orders, sales.*, !sales.tmp_* or sales."Order Lines"'


class TableName(NamedTuple):
    """Exactly as its database keeps it."""

    schema: str
    name: str

    def __str__(self) -> str:
        return ".".join(part if WORD.fullmatch(part) else in_quotes(part) for part in self)

    @classmethod
    def parse(cls, text: str) -> Self:
        """The reverse of `str`."""
        return cls(*(part.name for part in parts_of(text)))


def in_quotes(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class TablePattern(NamedTuple):
    text: str
    excludes: bool
    schema: Part | None
    table: Part

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError, whose text follows the pattern."""
        text = text.strip()
        try:
            *above, table = parts_of(text.removeprefix("!"))
        except ValueError:
            raise ValueError(NO_PATTERN) from None
        if len(above) > 1:
            raise ValueError(NO_PATTERN)
        return cls(text, text.startswith("!"), above[0] if above else None, table)

    @property
    def names_one(self) -> bool:
        """Its table's part has no wildcard."""
        return self.table.quoted or not {"*", "?"} & set(self.table.name)

    def matches(self, table: TableName, current_schema: str) -> bool:
        """Without a schema it takes tables of the current one, but leaves out those of any."""
        if self.schema is None:
            in_schema = self.excludes or table.schema == current_schema
        else:
            in_schema = fits(self.schema, table.schema)
        return in_schema and fits(self.table, table.name)


def fits(part: Part, name: str) -> bool:
    return name == part.name if part.quoted else fnmatchcase(name.lower(), part.name.lower())


class TablePatterns:
    """A table must match one of those that take tables, and none of those that start with `!`."""

    def __init__(self, texts: Iterable[str], current_schema: str) -> None:
        patterns = [TablePattern.parse(text) for text in texts]
        self.current_schema = current_schema
        self.including = [each for each in patterns if not each.excludes]
        self._excluding = [each for each in patterns if each.excludes]

    def take(self, table: TableName, *, by_name: bool = False) -> bool:
        """With `by_name`, a wildcard for tables does not take it."""
        here = self.current_schema
        able = (each for each in self.including if each.names_one or not by_name)
        is_wanted = any(each.matches(table, here) for each in able)
        return is_wanted and not any(each.matches(table, here) for each in self._excluding)
