"""Trino, through its own client."""

from typing import TYPE_CHECKING

from headrace.sqltext.dialects import TRINO
from headrace_executor.databases.engine import Engine

if TYPE_CHECKING:
    from headrace_executor.databases.child.driver import Driver
    from headrace_executor.databases.generic.catalog import Catalog
    from headrace_executor.databases.generic.reader import Reader


class Trino(Engine):
    dialect = TRINO
    openlineage = ("trino", 8080)
    extra = "trino"
    reader_needs_own_driver = True

    def driver(self) -> "type[Driver]":
        from headrace_executor.databases.trino.driver import TrinoDriver

        return TrinoDriver

    def catalog(self) -> "Catalog":
        from headrace_executor.databases.trino.catalog import CATALOG

        return CATALOG

    def reader(self) -> "type[Reader]":
        from headrace_executor.databases.trino.reader import TrinoReader

        return TrinoReader
