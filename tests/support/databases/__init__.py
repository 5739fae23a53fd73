"""Databases that a workspace knows as connections, and that tests can look into."""

import pytest

from tests.support.databases.clickhouse import ClickHouse
from tests.support.databases.duckdb import DuckDB
from tests.support.databases.mysql import MariaDB, MySQL
from tests.support.databases.postgres import Postgres
from tests.support.databases.sqlite import SQLite
from tests.support.databases.trino import Trino

# tests/conformance runs over all of these.
ENGINES = {
    "postgres": Postgres(),
    "mariadb": MariaDB(),
    "mysql": MySQL(),
    "duckdb": DuckDB(),
    "sqlite": SQLite(),
    "clickhouse": ClickHouse(),
    "trino": Trino(),
}
KINDS = ("postgres", "mariadb", "duckdb", "sqlite")
SLEEPERS = """select 1 from pg_stat_activity
    where wait_event = 'PgSleep' and datname = current_database()"""


def case(kind, *values):
    """A test's parameters, which `make test` leaves out if the database is slow."""
    return pytest.param(kind, *values, marks=[pytest.mark.wide] * ENGINES[kind].is_wide)


def with_mysql(cases):
    """A test's cases, and those for MariaDB once more for MySQL."""
    rows = [each if isinstance(each, tuple) else (each,) for each in cases]
    return [*cases, *(case("mysql", *rest) for kind, *rest in rows if kind == "mariadb")]


on_both_mysqls = pytest.mark.parametrize("kind", with_mysql(["mariadb"]))
EVERY = [case(kind) for kind in ENGINES]
TARGETS = [case(kind) for kind, engine in ENGINES.items() if engine.has_transactions]


class Database:
    def __init__(self, request, kind, name):
        self.kind, self.name, self.engine = kind, name, ENGINES[kind]
        self.url = self.engine.new_database(request, name)
        request.getfixturevalue("api").apply({"kind": "Connection", "name": name, "url": self.url})

    def __call__(self, *statements):
        """The rows of the last one."""
        return self.engine.ask(self.url, *statements)

    @property
    def path(self):
        return self.engine.path(self.url)

    def create(self, table, **columns):
        """Each column's type is a key of `Engine.types`, or else the database's own."""
        listed = (f"{name} {self.engine.types.get(of, of)}" for name, of in columns.items())
        self(f"create table {table} ({', '.join(listed)}) {self.engine.table_options}")

    def tables(self):
        """The user's own."""
        return sorted(
            {name for (name,) in self(self.engine.tables)}
            - {"headrace_receipts", "headrace_loaded_files"}
        )

    def at(self, table=None, **keys):
        """A job's `source` or `target`."""
        return {"connection": self.name, **({"table": table} if table else {}), **keys}


def sync_job(source, target, **keys):
    return {"name": "j", "type": "sync", "source": source, "target": target, **keys}
