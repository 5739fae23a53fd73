"""Databases that a workspace knows as connections, and that tests can look into."""

import contextlib
import sqlite3

import duckdb

from tests.support import mariadb as maria
from tests.support.stack import ask

KINDS = ("postgres", "mariadb", "duckdb", "sqlite")
SLEEPERS = """select 1 from pg_stat_activity
    where wait_event = 'PgSleep' and datname = current_database()"""


class Database:
    def __init__(self, request, kind, name):
        self.kind, self.name = kind, name
        if kind == "postgres":
            self.url = request.getfixturevalue("stack").new_database()
        elif kind == "mariadb":
            self.url = request.getfixturevalue("mariadb").new_database()
        else:
            self.path = request.getfixturevalue("scratch") / f"{name}.db"
            self.url = f"{kind}://{self.path}"
            self("select 1")
        request.getfixturevalue("api").apply({"kind": "Connection", "name": name, "url": self.url})

    def __call__(self, *statements):
        """The rows of the last one."""
        if self.kind in ("postgres", "mariadb"):
            asking = ask if self.kind == "postgres" else maria.ask
            return [asking(self.url, statement) for statement in statements][-1]
        is_duckdb = self.kind == "duckdb"
        link = duckdb.connect(self.path) if is_duckdb else sqlite3.connect(self.path, 30, 0, None)
        with contextlib.closing(link):
            rows = [link.execute(statement).fetchall() for statement in statements][-1]
        self.path.chmod(0o666)
        return rows

    def tables(self):
        """The user's own."""
        listing = {
            "postgres": "select relname from pg_stat_user_tables",
            "sqlite": "select name from sqlite_master where type = 'table'",
        }
        names = {name for (name,) in self(listing.get(self.kind, "show tables"))}
        return sorted(names - {"headrace_receipts"})

    def at(self, table=None, **keys):
        """A job's `source` or `target`."""
        return {"connection": self.name, **({"table": table} if table else {}), **keys}


def sync_job(source, target, **keys):
    return {"name": "j", "type": "sync", "source": source, "target": target, **keys}
