"""MySQL and MariaDB, through asyncmy."""

from typing import TYPE_CHECKING

from headrace.sqltext.dialects import MYSQL
from headrace_executor.databases.engine import Connect, Engine, SparkJar

if TYPE_CHECKING:
    from headrace_executor.databases.generic.catalog import Catalog
    from headrace_executor.databases.generic.change_writer import ChangeWriter
    from headrace_executor.databases.generic.check_support import CheckSupport
    from headrace_executor.databases.generic.proof import Prover
    from headrace_executor.databases.generic.reader import Reader
    from headrace_executor.databases.generic.spark_access import SparkAccess
    from headrace_executor.databases.generic.writer import Writer


class Mysql(Engine):
    dialect = MYSQL
    openlineage = ("mysql", 3306)
    in_process = True
    spark_jar = SparkJar("libmariadb-java", "mariadb-java-client.jar", "org.mariadb.jdbc.Driver")

    def connector(self) -> Connect:
        from headrace_executor.databases.mysql.session import connect

        return connect

    def catalog(self) -> "Catalog":
        from headrace_executor.databases.mysql.catalog import CATALOG

        return CATALOG

    def reader(self) -> "type[Reader]":
        from headrace_executor.databases.mysql.reader import MysqlReader

        return MysqlReader

    def writer(self) -> "type[Writer]":
        from headrace_executor.databases.mysql.writer import MysqlWriter

        return MysqlWriter

    def change_writer(self) -> "type[ChangeWriter]":
        from headrace_executor.databases.mysql.change_writer import MysqlChangeWriter

        return MysqlChangeWriter

    def check_support(self) -> "type[CheckSupport]":
        from headrace_executor.databases.mysql.check_support import MysqlCheckSupport

        return MysqlCheckSupport

    def prover(self) -> "type[Prover]":
        from headrace_executor.databases.mysql.proof import MysqlProver

        return MysqlProver

    def spark_access(self) -> "type[SparkAccess]":
        from headrace_executor.databases.mysql.spark_access import MysqlSparkAccess

        return MysqlSparkAccess
