"""What a database has told of its tables. It is kept for a short time, so most jobs ask nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cachetools import LRUCache

from headrace.sql_lineage.model import Dataset as Name
from headrace.sql_lineage.model import Lineage
from headrace.sql_lineage.namespace import Namespace
from headrace_executor.lineage.datasets import Server
from headrace_executor.lineage.findings import Findings

SECONDS_KEPT = 60
MOST_DATABASES = 256
MOST_SCRIPTS = 512


class Examined(NamedTuple):
    """A script's lineage, with no row counts yet."""

    parsed: Lineage
    findings: Findings
    """Its writes are in the order of those that were parsed."""
    only_in: object = None
    """The run that it holds for, if it rests on views or columns: another may replace those."""


@dataclass(slots=True)
class KnownDatabase:
    """As one connection's user sees it."""

    namespace: Namespace
    server: Server | None
    has_told_schemas: bool = False
    columns: dict[Name, dict[str, str]] = field(default_factory=dict)
    """With their types. A table that was not found has none."""
    views: dict[Name, str | None] = field(default_factory=dict)
    """Their queries, which are empty if the user may not read them. None for what is no view."""
    side_effects: dict[Name, list[list[str]]] = field(default_factory=dict)
    """As `Catalog.side_effects` gives them."""
    scripts: LRUCache[bytes, Examined] = field(default_factory=lambda: LRUCache(MOST_SCRIPTS))

    def is_view(self, name: Name) -> bool:
        """A materialized one is not, since its readers do not read what it is made from."""
        query = self.views.get(name)
        return query is not None and not query.startswith("CREATE MATERIALIZED")

    def learn_columns(self, found: Mapping[Name, dict[str, str]]) -> None:
        if any(self.columns.get(name, columns) != columns for name, columns in found.items()):
            self.scripts.clear()
        self.columns |= found

    def learn_views(self, found: Mapping[Name, str | None]) -> None:
        if any(self.views.get(name, query) != query for name, query in found.items()):
            self.scripts.clear()
        self.views |= found
