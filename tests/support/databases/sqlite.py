import sqlite3

from tests.support.databases.engine import Embedded, Value


class SQLite(Embedded):
    product = "SQLite"
    scheme = "sqlite"
    tables = "select name from sqlite_master where type = 'table'"
    endless_rows = "with recursive r(n) as (select 1 union all select n + 1 from r) select n from r"
    values = (
        Value("integer", "9007199254740993", 2**53 + 1, "bigint", "9007199254740993"),
        Value("text", "'007'", "007", "text", "007"),
        Value("blob", "x'00ff'", r"\x00ff", "bytea", r"\x00ff"),
    )

    def connect(self, path):
        return sqlite3.connect(path, timeout=30, isolation_level=None)
