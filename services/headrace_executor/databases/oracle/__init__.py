"""Oracle, through python-oracledb."""

from typing import TYPE_CHECKING

from headrace.sqltext.dialects import ORACLE
from headrace_executor.databases.engine import Engine

if TYPE_CHECKING:
    from headrace_executor.databases.child.driver import Driver
    from headrace_executor.databases.generic.catalog import Catalog
    from headrace_executor.databases.generic.reader import Reader
    from headrace_executor.databases.generic.writer import Writer


class Oracle(Engine):
    dialect = ORACLE
    openlineage = ("oracle", 1521)
    extra = "oracle"

    def driver(self) -> "type[Driver]":
        from headrace_executor.databases.oracle.driver import OracleDriver

        return OracleDriver

    def catalog(self) -> "Catalog":
        from headrace_executor.databases.oracle.catalog import CATALOG

        return CATALOG

    def reader(self) -> "type[Reader]":
        from headrace_executor.databases.oracle.reader import OracleReader

        return OracleReader

    def writer(self) -> "type[Writer]":
        from headrace_executor.databases.oracle.writer import OracleWriter

        return OracleWriter
