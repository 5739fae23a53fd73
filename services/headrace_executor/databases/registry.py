"""The databases that an executor knows. Each has one entry here."""

from headrace.sqltext.dialect import Dialect
from headrace_executor.databases.clickhouse import Clickhouse
from headrace_executor.databases.duckdb import Duckdb
from headrace_executor.databases.engine import Engine
from headrace_executor.databases.mysql import Mysql
from headrace_executor.databases.oracle import Oracle
from headrace_executor.databases.postgres import Postgres
from headrace_executor.databases.sqlite import Sqlite
from headrace_executor.databases.sqlserver import SqlServer
from headrace_executor.databases.trino import Trino
from headrace_executor.databases.unknown import Unknown

ENGINES = {
    engine.dialect.name: engine
    for engine in (
        Postgres(),
        Mysql(),
        Duckdb(),
        Sqlite(),
        SqlServer(),
        Oracle(),
        Clickhouse(),
        Trino(),
        Unknown(),
    )
}


def engine_of(dialect: Dialect) -> Engine:
    return ENGINES[dialect.name]
