"""SQL Server, through pymssql."""

from typing import TYPE_CHECKING

from headrace.sqltext.dialects import SQLSERVER
from headrace_executor.databases.engine import Engine

if TYPE_CHECKING:
    from headrace_executor.databases.child.driver import Driver
    from headrace_executor.databases.generic.catalog import Catalog
    from headrace_executor.databases.generic.reader import Reader
    from headrace_executor.databases.generic.writer import Writer


class SqlServer(Engine):
    dialect = SQLSERVER
    openlineage = ("mssql", 1433)
    extra = "sqlserver"

    def driver(self) -> "type[Driver]":
        from headrace_executor.databases.sqlserver.driver import SqlServerDriver

        return SqlServerDriver

    def catalog(self) -> "Catalog":
        from headrace_executor.databases.sqlserver.catalog import CATALOG

        return CATALOG

    def reader(self) -> "type[Reader]":
        from headrace_executor.databases.sqlserver.reader import SqlServerReader

        return SqlServerReader

    def writer(self) -> "type[Writer]":
        from headrace_executor.databases.sqlserver.writer import SqlServerWriter

        return SqlServerWriter
