"""ClickHouse, through clickhouse-connect."""

from typing import TYPE_CHECKING

from headrace.sqltext.dialects import CLICKHOUSE
from headrace_executor.databases.engine import Engine

if TYPE_CHECKING:
    from headrace_executor.databases.child.driver import Driver
    from headrace_executor.databases.generic.catalog import Catalog
    from headrace_executor.databases.generic.check_support import CheckSupport
    from headrace_executor.databases.generic.proof import Prover
    from headrace_executor.databases.generic.reader import Reader


class Clickhouse(Engine):
    dialect = CLICKHOUSE
    openlineage = ("clickhouse", 8123)
    extra = "clickhouse"
    reader_needs_own_driver = True

    def driver(self) -> "type[Driver]":
        from headrace_executor.databases.clickhouse.driver import ClickhouseDriver

        return ClickhouseDriver

    def catalog(self) -> "Catalog":
        from headrace_executor.databases.clickhouse.catalog import CATALOG

        return CATALOG

    def reader(self) -> "type[Reader]":
        from headrace_executor.databases.clickhouse.reader import ClickhouseReader

        return ClickhouseReader

    def check_support(self) -> "type[CheckSupport]":
        from headrace_executor.databases.clickhouse.check_support import ClickhouseCheckSupport

        return ClickhouseCheckSupport

    def prover(self) -> "type[Prover]":
        from headrace_executor.databases.clickhouse.proof import TableIds

        return TableIds
