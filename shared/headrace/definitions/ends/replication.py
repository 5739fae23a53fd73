"""Which databases `mode: replicate` can read and write."""

from headrace.sqltext.dialect import Dialect
from headrace.sqltext.dialects import DUCKDB, MYSQL, POSTGRES, SQLITE

TARGETS = (POSTGRES.name, MYSQL.name, DUCKDB.name, SQLITE.name)
THROUGH_JAR = 'it is reached through a jar. Use a connection without "driver"'


def why_not_source(dialect: Dialect | None, *, has_driver: bool) -> str | None:
    if dialect is None or dialect.name != POSTGRES.name:
        return 'only Postgres\'s log can be read. Use "mode: upsert" with "incremental"'
    return THROUGH_JAR if has_driver else None


def why_not_target(dialect: Dialect | None, *, has_driver: bool, follows: bool) -> str | None:
    if dialect is None or dialect.name not in TARGETS:
        return "only Postgres, MySQL, MariaDB, DuckDB and SQLite can keep a replica"
    if follows and dialect.name == DUCKDB.name:
        return "nobody else could open its file while the job follows. Run the job on a schedule"
    return THROUGH_JAR if has_driver else None
