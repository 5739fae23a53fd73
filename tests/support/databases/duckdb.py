import duckdb

from tests.support.databases.engine import Embedded, Value


class DuckDB(Embedded):
    product = "DuckDB"
    scheme = "duckdb"
    endless_rows = "from range(1, 99999999999999)"
    values = (
        Value("bigint", "9007199254740993", 2**53 + 1, "bigint", "9007199254740993"),
        Value("decimal(5, 2)", "1.1", "1.10", "numeric(5,2)", "1.10"),
        Value("blob", r"'\x00\xff'", r"\x00ff", "bytea", r"\x00ff"),
    )

    def connect(self, path):
        return duckdb.connect(path)
