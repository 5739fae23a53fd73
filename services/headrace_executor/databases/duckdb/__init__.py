"""DuckDB, in a file or in memory."""

from typing import TYPE_CHECKING

from headrace.sqltext.dialects import DUCKDB
from headrace_executor.databases.engine import Engine

if TYPE_CHECKING:
    from headrace_executor.databases.child.driver import Driver
    from headrace_executor.databases.generic.catalog import Catalog
    from headrace_executor.databases.generic.change_writer import ChangeWriter
    from headrace_executor.databases.generic.check_support import CheckSupport
    from headrace_executor.databases.generic.proof import Prover
    from headrace_executor.databases.generic.reader import Reader
    from headrace_executor.databases.generic.writer import Writer


class Duckdb(Engine):
    dialect = DUCKDB
    one_session_per_file = True

    def driver(self) -> "type[Driver]":
        from headrace_executor.databases.duckdb.driver import DuckdbDriver

        return DuckdbDriver

    def catalog(self) -> "Catalog":
        from headrace_executor.databases.duckdb.catalog import CATALOG

        return CATALOG

    def reader(self) -> "type[Reader]":
        from headrace_executor.databases.duckdb.reader import DuckdbReader

        return DuckdbReader

    def writer(self) -> "type[Writer]":
        from headrace_executor.databases.duckdb.writer import DuckdbWriter

        return DuckdbWriter

    def change_writer(self) -> "type[ChangeWriter]":
        from headrace_executor.databases.duckdb.change_writer import DuckdbChangeWriter

        return DuckdbChangeWriter

    def check_support(self) -> "type[CheckSupport]":
        from headrace_executor.databases.duckdb.check_support import DuckdbCheckSupport

        return DuckdbCheckSupport

    def prover(self) -> "type[Prover]":
        from headrace_executor.databases.duckdb.proof import DuckdbProver

        return DuckdbProver
