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
        Value("real", "0.1 + 0.2", 0.1 + 0.2, "double precision", "0.30000000000000004"),
        Value("decimal(5, 2)", "1.1", 1.1, "numeric(5,2)", "1.10"),
        Value("boolean", "true", 1, "boolean", "true"),
        Value("date", "'2027-01-04'", "2027-01-04", "date", "2027-01-04"),
    )

    def connect(self, path):
        return sqlite3.connect(path, timeout=30, isolation_level=None)
