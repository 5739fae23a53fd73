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
        Value("ubigint", str(2**64 - 1), str(2**64 - 1), "numeric", str(2**64 - 1)),
        Value("float", "1234567", 1234567.0, "real", "1.234567e+06"),
        Value("interval", "'1 month 2 days'", "1 month 2 days", "interval", "1 mon 2 days"),
        Value("enum('a', 'b')", "'b'", "b", "text", "b"),
        Value("int[]", "[1, null]", [1, None], "integer[]", "{1,NULL}"),
        Value("map(text, int)", "map {'a': 1}", {"a": 1}, "json", '{"a":1}'),
    )

    def connect(self, path):
        return duckdb.connect(path)
