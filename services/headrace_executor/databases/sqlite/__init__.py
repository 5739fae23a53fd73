"""SQLite, through Python's own driver."""

from typing import TYPE_CHECKING

from headrace.sqltext.dialects import SQLITE
from headrace_executor.databases.engine import Engine

if TYPE_CHECKING:
    from headrace_executor.databases.child.driver import Driver
    from headrace_executor.databases.generic.catalog import Catalog
    from headrace_executor.databases.generic.change_writer import ChangeWriter
    from headrace_executor.databases.generic.check_support import CheckSupport
    from headrace_executor.databases.generic.proof import Prover
    from headrace_executor.databases.generic.reader import Reader
    from headrace_executor.databases.generic.writer import Writer


class Sqlite(Engine):
    dialect = SQLITE

    def driver(self) -> "type[Driver]":
        from headrace_executor.databases.sqlite.driver import SqliteDriver

        return SqliteDriver

    def catalog(self) -> "Catalog":
        from headrace_executor.databases.sqlite.catalog import CATALOG

        return CATALOG

    def reader(self) -> "type[Reader]":
        from headrace_executor.databases.sqlite.reader import SqliteReader

        return SqliteReader

    def writer(self) -> "type[Writer]":
        from headrace_executor.databases.sqlite.writer import SqliteWriter

        return SqliteWriter

    def change_writer(self) -> "type[ChangeWriter]":
        from headrace_executor.databases.sqlite.change_writer import SqliteChangeWriter

        return SqliteChangeWriter

    def check_support(self) -> "type[CheckSupport]":
        from headrace_executor.databases.sqlite.check_support import SqliteCheckSupport

        return SqliteCheckSupport

    def prover(self) -> "type[Prover]":
        from headrace_executor.databases.sqlite.proof import SqliteProver

        return SqliteProver
