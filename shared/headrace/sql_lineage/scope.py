"""What the names within one SELECT, UPDATE, DELETE or MERGE can mean."""

from dataclasses import dataclass, field
from typing import NamedTuple

from headrace.sql_lineage.model import Dataset, Origins
from headrace.sql_lineage.rows import Rows


class Item(NamedTuple):
    """One of the things after FROM."""

    alias: str
    rows: Rows
    table: Dataset | None = None


@dataclass(slots=True)
class Scope:
    outer: "Scope | None" = None
    ctes: dict[str, Rows] = field(default_factory=dict)
    items: list[Item] = field(default_factory=list)
    joined: Rows = field(default_factory=Rows)
    """What `*` gives."""
    aliases: dict[str, Origins] = field(default_factory=dict)
    """Those of its own expressions, in a dialect that lets others refer to them."""
    sources: set[Dataset] = field(default_factory=set)
    """Those of its subqueries."""
    is_apart: bool = False
    """It is around a subquery that is not lateral, so no bare name there is from outside."""

    def cte(self, name: str) -> Rows | None:
        return self.ctes.get(name) or (self.outer.cte(name) if self.outer else None)

    def item(self, alias: str) -> Rows | None:
        found = [each.rows for each in self.items if each.alias == alias]
        if len(found) > 1:  # tables of one name, in two schemas
            return found[0].unknown()
        return found[0] if found else self.outer.item(alias) if self.outer else None

    def origins(self, column: str) -> Origins:
        rows = self.joined
        may_have = column in rows.names or bool(rows.others)
        if column in self.aliases:
            own = self.aliases[column]
            return own if not may_have or own == rows.origins(column) else None
        if column not in rows.names and (whole_row := self.item(column)):
            return whole_row.all_origins
        if column in rows.names or not self.outer:
            return rows.origins(column)
        if not may_have or self.outer.has_alias(column):
            return self.outer.origins(column)
        return None if self.outer.may_have(column) else rows.origins(column)

    def may_have(self, column: str) -> bool:
        is_here = column in self.joined.names or bool(self.joined.others)
        return is_here or bool(self.outer and not self.is_apart and self.outer.may_have(column))

    def has_alias(self, name: str) -> bool:
        return name in self.aliases or bool(self.outer and self.outer.has_alias(name))
