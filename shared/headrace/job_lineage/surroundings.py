"""What the definitions around a job tell of its connections, and what is known of their tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from headrace.definitions.catalog import Catalog
from headrace.job_lineage.values import Values
from headrace.sql_lineage.model import Dataset, Lineage
from headrace.sql_lineage.namespace import Namespace, namespace_of
from headrace.sql_lineage.script import sql_lineage
from headrace.templates.scope import Layers


class UnknownConnection(Exception):
    """Only a run can tell which Connection it is, or which database that names."""


@dataclass(frozen=True, slots=True)
class Surroundings:
    catalog: Catalog
    columns: Mapping[Dataset, Sequence[str]]
    views: Mapping[Dataset, str]
    _parsed: dict[tuple[str, Namespace], Lineage] = field(default_factory=dict)

    def find_namespace(self, name: str) -> Namespace | None:
        if (connection := self.catalog.connections.get(name)) is None:
            return None
        values = Values(Layers(workspace=self.catalog.params), self.catalog.variable_format)
        options = {key: values.text(value) for key, value in connection.options.items()}
        namespace = namespace_of(
            values.text(connection.url), values.text(connection.user or ""), options, name
        )
        is_known = connection.driver or not namespace.dialect.is_guessed
        return namespace if is_known else None

    def namespace(self, name: str) -> Namespace:
        if namespace := self.find_namespace(name):
            return namespace
        raise UnknownConnection

    def read(self, sql: str, namespace: Namespace) -> Lineage:
        if (sql, namespace) not in self._parsed:
            found = sql_lineage(sql, namespace, columns=self.columns, views=self.views)
            self._parsed[sql, namespace] = found
        return self._parsed[sql, namespace]
